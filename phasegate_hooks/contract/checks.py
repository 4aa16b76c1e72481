"""A check, resolved from the flow, its files and the settings. It is all that running one needs."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from phasegate_hooks.contract.patterns import Pattern

_pattern = cache(Pattern)


class BuiltinCall(NamedTuple):
    uses: str
    arguments: str
    """Its options and the keys of ml.yml that it uses. As JSON, so that a check can be hashed."""

    def to_json(self) -> dict[str, Any]:
        return {"uses": self.uses, **json.loads(self.arguments)}

    @property
    def reads_records(self) -> bool:
        """It needs no tables, and no process of its own."""
        return self.uses in ("provenance", "fresh", "review")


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
    builtin: BuiltinCall | None = None
    """None for a script."""
    optional: tuple[str, ...] = ()
    """Those of its inputs whose absence is normal."""

    @property
    def uses(self) -> str | None:
        return self.builtin.uses if self.builtin else None

    @property
    def has_inputs(self) -> bool:
        """Is all that it depends on known?"""
        return bool(self.inputs or self.builtin)

    def with_inputs(self, required: Sequence[str], optional: Sequence[str]) -> "Check":
        needed = {*self.inputs, *required} - ({*self.optional} - {*required})
        inputs = tuple(dict.fromkeys((*self.inputs, *required, *optional)))
        return self._replace(inputs=inputs, optional=tuple(it for it in inputs if it not in needed))

    @property
    def patterns(self) -> dict[str, Pattern]:
        return {text: _pattern(self.root, text) for text in self.inputs}
