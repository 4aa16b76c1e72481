"""Running a command: its signals, the files that it read and wrote, and its last run's notes."""
