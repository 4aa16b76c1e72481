"""A check, resolved from the flow, its files and the settings. It is all that running one needs."""

from functools import cache
from typing import NamedTuple

from phasegate_hooks.contract.patterns import Pattern

_pattern = cache(Pattern)


class Check(NamedTuple):
    root: str
    """Of its project. Its other paths start there."""
    prefix: str
    phase: str
    """Empty if no phase lists it."""
    files: tuple[str, ...]
    """Several, if it has one for each platform."""
    timeout_ms: int
    verify_command: str | None = None
    launcher: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    skip_in: tuple[str, ...] = ()

    @property
    def patterns(self) -> dict[str, Pattern]:
        return {text: _pattern(self.root, text) for text in self.inputs}
