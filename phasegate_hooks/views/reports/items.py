"""One line of a report."""

from typing import Literal, NamedTuple

from phasegate_hooks.basics.text import shortened

Tone = Literal["good", "bad", "warn", "plain"]

_LONGEST_QUOTE = 400


class Item(NamedTuple):
    label: str
    text: str
    tone: Tone = "plain"
    output: str = ""
    commit: str | None = None


def quoted(text: str) -> str:
    return f"“{shortened(text, _LONGEST_QUOTE)}”"
