"""The kinds of leak between splits, and how each is told from coincidence."""
