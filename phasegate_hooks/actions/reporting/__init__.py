"""The parts of a report, read from what is committed. None of them runs project code."""
