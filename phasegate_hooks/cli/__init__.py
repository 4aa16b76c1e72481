"""The `phasegate` command."""
