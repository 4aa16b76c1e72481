"""The blind run: the command again, with the test labels swapped among themselves."""
