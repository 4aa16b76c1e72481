"""Where the marks of the plots go. The HTML page draws them as SVG."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from phasegate_hooks.actions.reporting.figures import Figure, Reading
from phasegate_hooks.basics.text import one_line, shortened
from phasegate_hooks.contract.measurements import Measurement, figure
from phasegate_hooks.views.reports.digest import moment
from phasegate_hooks.views.reports.tables import bar_text, misses_bar

WIDTH = 460
MOST_SLICES = 15
MOST_PLOTS = 12
_ROW = 22
# Nothing may overflow on the way to a coordinate.
_LARGEST = 1e300


class Axis(NamedTuple):
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def over(cls, values: Iterable[float], start: float, end: float) -> "Axis":
        bounded = [*map(_bounded, values)]
        low, high = min(bounded), max(bounded)
        margin = (
            max((high - low) * 0.12, abs(high) * 1e-3, 1e-9)
            if high > low
            else abs(high) * 0.02 + 1e-3
        )
        return cls(low - margin, high + margin, start, end)

    def at(self, value: float) -> float:
        share = (_bounded(value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """At a few round numbers."""
        least = (self.high - self.low) / 5
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * it for it in (1, 2, 5, 10, 20) if power * it >= least)
        numbers = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        decimals = max(0, -math.floor(math.log10(step)))
        form = f".{decimals}f" if max(-self.low, self.high) < 1e6 and decimals < 6 else ".4g"
        return [(self.at(n * step), f"{n * step:{form}}") for n in numbers]


class Mark(NamedTuple):
    x: float
    y: float
    ends: tuple[float, float] | None
    """Of its interval, along the axis of the values."""
    kind: str
    title: str


class Trend(NamedTuple):
    label: str
    latest: str
    bar: str
    axis: Axis
    marks: list[Mark]
    bar_path: str
    missing_side: str
    """The outline of the area that misses the bar."""
    dates: list[tuple[float, str]]


class SliceRow(NamedTuple):
    label: str
    value: str
    mark: Mark
    before: float | None


class Slices(NamedTuple):
    label: str
    total: int
    axis: Axis
    rows: list[SliceRow]
    whole: tuple[float, str] | None
    bottom: int


def trend(found: Figure, readings: Sequence[Reading]) -> Trend:
    left, right, top, bottom = 56, WIDTH - 8, 8, 180
    values = [value for it in readings for value in _extent(it.measurement)]
    axis = Axis.over([*values, *(it.bar.limit for it in readings if it.bar)], bottom, top)
    slot = (right - left) / len(readings)
    marks, line, area = [], "", ""
    for n, reading in enumerate(readings):
        start, end = round(left + n * slot, 1), round(left + (n + 1) * slot, 1)
        it, bar = reading.measurement, reading.bar
        title = ", ".join(
            filter(None, (_when(reading), it.figures, bar and f"bar {bar_text(bar)}"))
        )
        kind = "stale" if reading.is_outdated else "miss" if misses_bar(reading) else "value"
        marks.append(
            Mark(round((start + end) / 2, 1), axis.at(it.value), _ends(it, axis), kind, title)
        )
        if bar:
            y, is_joined = axis.at(bar.limit), n and readings[n - 1].bar
            line += f"{'L' if is_joined else 'M'}{start} {y}H{end}"
            area += f"M{start} {y}H{end}V{bottom if bar.metric.side == 'min' else top}H{start}Z"
    # A day is named once, at its first figure, and only where there is room.
    dates: list[tuple[float, str]] = []
    for mark, reading in zip(marks, readings, strict=True):
        x, day = min(mark.x, WIDTH - 44), shortened(_when(reading).split()[0], 12)
        if not dates or (day != dates[-1][1] and x - dates[-1][0] > 90):
            dates.append((x, day))
    last = readings[-1]
    latest = last.measurement.figures + (", out of date" if last.is_outdated else "")
    return Trend(
        found.latest.measurement.label, latest, bar_text(last.bar), axis, marks, line, area, dates
    )


def slices(figures: Sequence[Figure]) -> Iterator[Slices]:
    """The other built-in checks measure by feature, which is no slice of the rows."""
    groups: dict[tuple[object, ...], list[Figure]] = {}
    for it in figures:
        if (
            it.after
            and it.after.measurement.slice
            and (it.check.traits.measures == "slices" or not it.check.builtin)
        ):
            groups.setdefault(it.key[:3], []).append(it)
    for (_, *named), own in [*groups.items()][:MOST_PLOTS]:
        wholes = (it.after for it in figures if it.key[1:4] == (*named, None))
        yield _slices(own, next(filter(None, wholes), None))


def _slices(found: list[Figure], whole: Reading | None) -> Slices:
    """The built-in check gives the worst first, and a script's order is its own."""
    shown = found[:MOST_SLICES]
    readings = [whole, *(side for it in shown for side in (it.before, it.after))]
    values = (value for it in readings if it for value in _extent(it.measurement))
    axis, rows = Axis.over(values, 150, WIDTH - 64), []
    for n, it in enumerate(shown):
        now, was = it.latest.measurement, it.before and it.before.measurement
        title = f"{now.slice}: {now.figures}" + (f", before {was.figures}" if was else "")
        kind = "stale" if it.latest.is_outdated else "value"
        mark = Mark(axis.at(now.value), 16 + n * _ROW, _ends(now, axis), kind, title)
        label = shortened(one_line(str(now.slice)), 19)
        rows.append(SliceRow(label, figure(now.value), mark, was and axis.at(was.value)))
    first = found[0].latest
    label = first.measurement._replace(slice=None).label + (
        ", out of date" if first.is_outdated else ""
    )
    line = whole and (axis.at(whole.measurement.value), figure(whole.measurement.value))
    return Slices(label, len(found), axis, rows, line, 8 + len(shown) * _ROW)


def _extent(it: Measurement) -> list[float]:
    return [value for value in (it.value, it.low, it.high) if value is not None]


def _ends(it: Measurement, axis: Axis) -> tuple[float, float] | None:
    return None if it.low is None or it.high is None else (axis.at(it.low), axis.at(it.high))


def _when(reading: Reading) -> str:
    return moment(reading.at).strip() or "?" if reading.at else "now"


def _bounded(value: float) -> float:
    return max(-_LARGEST, min(_LARGEST, value))
