"""From a file's bytes to a checked value, or to problems with their positions."""
