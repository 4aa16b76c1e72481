"""Running checks and looking at artifacts."""
