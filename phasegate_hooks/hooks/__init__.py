"""The `phasegate-hook` command."""
