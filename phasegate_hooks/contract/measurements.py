"""The figures that a check reports beside its verdict."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from phasegate_hooks.basics.text import one_line
from phasegate_hooks.contract.state import CheckResult

VARIABLE = "PHASEGATE_MEASUREMENTS"
UNSCORED = "unscored"
CANDIDATES = "candidates"
CORRECTED = "corrected_"
"""Before a metric's name: its figure, less what picking the best candidate gained by luck."""
POOLED = "pooled_"
BLIND = "blind_"


class Measurement(NamedTuple):
    check: str
    name: str
    value: float
    split: str | None = None
    slice: str | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Measurement":
        return cls(**{key: value[key] for key in cls._fields if key in value})

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value is not None}

    @property
    def label(self) -> str:
        where = ", ".join(filter(None, (self.split, self.slice)))
        return one_line(f"{self.name} ({where})" if where else self.name)

    @property
    def figures(self) -> str:
        if self.low is None or self.high is None:
            return figure(self.value)
        return f"{figure(self.value)} [{figure(self.low)}, {figure(self.high)}]"


class Sighting(NamedTuple):
    """What a built-in check read of the test split, as digests."""

    test_set: str | None = None
    predictions: str | None = None


class Measured(NamedTuple):
    result: CheckResult
    measurements: tuple[Measurement, ...] = ()
    sighting: Sighting = Sighting()


def figure(value: float) -> str:
    """A count as it is, and any other figure with four decimals, unless they would hide it."""
    if isinstance(value, int):
        return str(value)
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e12 else f"{value:.3e}"


def table(measurements: Sequence[Measurement], most: int | None = None) -> list[str]:
    shown = measurements[:most]
    width = max((len(it.label) for it in shown), default=0)
    rest = [f"and {len(measurements) - len(shown)} more"] * (len(shown) < len(measurements))
    return [*(f"{it.label:{width}}  {it.figures}" for it in shown), *rest]
