"""The verdict of a blind run, as it lies beside the captured tables."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

BLIND_VERSION = 1


class Verdict(NamedTuple):
    outcome: Literal["same", "differs", "undecided"]
    details: tuple[str, ...] = ()
    """Sentences. The first says where the runs differ, or why there is no verdict."""
    rows: int = 0
    """How many test rows were compared."""
    changed: int = 0
    """How many of their predictions differ."""
    figures: Mapping[str, tuple[float, float]] = {}
    """By metric, that of the first run and that of the blind one, both against the true labels."""
    capture: str = ""
    """The digest of the capture that it is about."""

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Verdict":
        if value["outcome"] not in ("same", "differs", "undecided"):
            raise ValueError(value["outcome"])
        figures = {name: (first, blind) for name, (first, blind) in value["figures"].items()}
        counts = value["rows"], value["changed"]
        return cls(value["outcome"], tuple(value["details"]), *counts, figures, value["capture"])

    def to_json(self) -> dict[str, Any]:
        return {"version": BLIND_VERSION, **self._asdict()}
