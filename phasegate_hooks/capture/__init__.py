"""Learning a project from one run of its own command."""
