"""Paths, patterns, text and writing files. It knows nothing of phases."""
