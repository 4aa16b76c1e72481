"""Running a check: its command, its environment, its process and the cache."""
