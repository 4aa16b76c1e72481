"""The output of a check that reads records."""

from collections.abc import Sequence
from typing import NamedTuple

from phasegate_hooks.basics.text import printable

MOST_FAULTS = 20


class Answer(NamedTuple):
    passed: bool
    output: str
    """Its last line is quoted alone, as the blocker's message."""


def answer(notes: Sequence[str], faults: Sequence[str], success: str) -> Answer:
    """The first fault is the one to mend first, so it stands last, where it is quoted."""
    first, *others = dict.fromkeys(faults or [success])
    rest = [f"and {len(others) - MOST_FAULTS} more"] * (len(others) > MOST_FAULTS)
    lines = (*notes, *others[:MOST_FAULTS], *rest, first)
    return Answer(not faults, "\n".join(printable(line).replace("\n", r"\n") for line in lines))
