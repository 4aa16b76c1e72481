"""The numbers that are shown for each metric."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.actions.auditing.outcome import Audit, Figure
from phasegate_hooks.contract.measurements import Measurement, figure


class Row(NamedTuple):
    """One of the numbers that are given for a metric."""

    label: str
    value: float
    low: float | None = None
    high: float | None = None
    kind: str = ""


def rows(audit: Audit, found: Figure) -> Iterator[Row]:
    yield _row("as tested", found.measured, "value")
    if found.corrected and figure(found.corrected.value) != figure(found.measured.value):
        label = f"corrected for picking the best of {len(audit.candidates):,} on the test rows"
        yield _row(label, found.corrected, "corrected")
    if found.blind is not None and figure(found.blind) != figure(found.measured.value):
        yield Row("with the test labels hidden from the script", found.blind, kind="miss")
    if found.baseline is not None:
        yield Row("by always predicting the same", found.baseline, kind="stale")
    if found.bar:
        side = "at least" if found.metric.side == "min" else "at most"
        yield Row(f"is your bar ({side})", found.bar.limit, kind="limit")


def beside(value: float, tested: float) -> str:
    """With the decimals of the tested figure, so that the two can be compared at a glance."""
    is_lost_beside = abs(value) < 1 and "e" in figure(value) and "e" not in figure(tested)
    return f"{value:z.4f}" if is_lost_beside else figure(value)


def interval(row: Row) -> str:
    if row.low is None or row.high is None:
        return ""
    return f"95% interval {beside(row.low, row.value)} to {beside(row.high, row.value)}"


def _row(label: str, measured: Measurement, kind: str) -> Row:
    return Row(label, measured.value, measured.low, measured.high, kind)
