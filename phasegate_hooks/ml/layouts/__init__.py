"""The ways to make a split out of files. No check knows which was used."""
