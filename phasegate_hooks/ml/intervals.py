"""Intervals in words."""

from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.stats.bootstrap import FEWEST_UNITS, Interval


def described(value: float, interval: Interval | None) -> str:
    ends = " to ".join(map(figure, interval)) if interval else ""
    return f"{figure(value)} ({f'95% interval {ends}' if ends else 'no interval'})"


def ends(interval: Interval | None) -> dict[str, float]:
    return interval._asdict() if interval else {}


def lacking(scoring: Scoring, metric: str) -> Finding:
    units = "groups" if scoring.groups.max() + 1 < scoring.size else "rows"
    cause = f"{scoring.table.shown} has too few {units} for an interval of {metric}"
    return Finding(cause, f"give it more: at least {FEWEST_UNITS}, and several of each class")
