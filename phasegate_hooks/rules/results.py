"""Results move in the open: another test set, or a worse result, needs a reason on record.

The rule holds today's results against all that were ever attested on the way here. So it does not
depend on how the commits were merged, squashed or split up.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from phasegate_hooks.contract.flow import Supersession
from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.parsing.amendments import named_values

TEST_SET = "testSet"
BEST = "best."
MaxDrop = float | Literal["interval"]
_ROUNDING = 1e-9


class Result(NamedTuple):
    """What one check said about the test split, at some time."""

    check: str
    at: str
    test_set: str | None
    measurements: tuple[Measurement, ...] = ()
    looks: int | None = None

    def of(self, name: str) -> Measurement | None:
        whole = (it for it in self.measurements if it.split == "test" and not it.slice)
        return next((it for it in whole if it.name == name), None)


class ResultMove(NamedTuple):
    check: str
    metric: str | None
    """None for another test set."""
    old: Any
    new: Any
    excuses: Any
    """The old value as its entry has it: no earlier result was better."""

    @property
    def key(self) -> str:
        return f"check {self.check} {BEST + self.metric if self.metric else TEST_SET}"


class _Reason(NamedTuple):
    old: Any
    new: Any
    at: str


def other_test_sets(
    now: Result, past: Sequence[Result], notes: Sequence[Supersession]
) -> Iterator[ResultMove]:
    """The earlier ones from which no chain of entries leads to today's."""
    earlier = {it.test_set: None for it in sorted(past, key=lambda it: it.at) if it.test_set}
    reasons, explained = [*_reasons(notes, TEST_SET)], {now.test_set}
    while (
        more := {old for it in reasons if it.new in explained for old in _texts(it.old)} - explained
    ):
        explained |= more
    if unexplained := [it for it in earlier if it not in explained]:
        named = unexplained if len(unexplained) > 1 else unexplained[0]
        yield ResultMove(now.check, None, unexplained[-1], now.test_set, named)


def drop(
    now: Result,
    metric: Metric,
    allowed: MaxDrop,
    past: Sequence[Result],
    notes: Sequence[Supersession],
) -> ResultMove | None:
    if not (today := now.of(metric.name)):
        return None
    reasons = [it for it in _reasons(notes, BEST + metric.name) if _are_numbers(it.old, it.new)]
    found = ((it.at, it.of(metric.name)) for it in past if it.test_set == now.test_set)
    standing = [
        measurement
        for at, measurement in sorted(found, key=lambda it: it[0])
        if measurement and not any(_excuses(it, at, measurement.value, metric) for it in reasons)
    ]
    if not standing:
        return None
    best = max(standing, key=lambda it: metric.gain(it.value, 0))
    # Against the best of many runs, an unchanged model would raise an alarm again and again.
    reference = standing[0] if allowed == "interval" else best
    if metric.gain(reference.value, today.value) <= _slack(reference, today, metric, allowed):
        return None
    return ResultMove(now.check, metric.name, reference.value, today.value, best.value)


def is_result_key(key: str) -> bool:
    last = key.rpartition(" ")[2]
    return key.startswith("check ") and (last == TEST_SET or last.startswith(BEST))


def _slack(old: Measurement, new: Measurement, metric: Metric, allowed: MaxDrop) -> float:
    if allowed != "interval":
        is_unbounded = math.isinf(metric.highest)
        return allowed * (abs(old.value) if is_unbounded else 1) + _ROUNDING
    # Two runs each have their own noise.
    halves = (
        (it.high - it.low) / 2 for it in (old, new) if it.high is not None and it.low is not None
    )
    return math.hypot(*halves) + _ROUNDING


def _excuses(reason: _Reason, at: str, value: float, metric: Metric) -> bool:
    """A reason does not cover a better result from a branch that its author had not seen."""
    return at < reason.at and bool(metric.gain(value, reason.old) <= _ROUNDING)


def _reasons(notes: Iterable[Supersession], name: str) -> Iterator[_Reason]:
    """An entry in someone's own words is none."""
    for note in (it for it in notes if name in it.source and it.reason != "..."):
        old, new = named_values(note) or ({}, {})
        keys = (key for key in old if is_result_key(key) and key.endswith(f" {name}"))
        yield from (
            _Reason(old[key], new[key], note.at)
            for key in keys
            if not isinstance(new[key], list | dict)
        )


def _texts(value: Any) -> list[str]:
    return [*map(str, value if isinstance(value, list) else [value])]


def _are_numbers(*values: object) -> bool:
    return all(isinstance(it, int | float) for it in values)
