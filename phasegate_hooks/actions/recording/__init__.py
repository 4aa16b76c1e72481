"""The parts of `record`."""
