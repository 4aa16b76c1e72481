"""Finding windows in the series from which they were cut. Each is the row that it is to predict."""

from collections.abc import Iterator

import numpy as np

from phasegate_hooks.capture import conversions, events, likeness
from phasegate_hooks.capture.events import Table
from phasegate_hooks.capture.rows import Link
from phasegate_hooks.probe.cells import Array

# Fewer values than this may rise and fall alike by chance.
_FEWEST_VALUES = 10
_MOST_COLUMNS, _MOST_STARTS = 100, 200


def are_windows(table: Table) -> bool:
    """Is each row the one before it, moved on by a step?"""
    if table.names or not table.has_values or len(table) < _FEWEST_VALUES:
        return False
    bits = table.sampled_bits(np.arange(_FEWEST_VALUES))
    variables = range(1, min(table.width // 2, _MOST_COLUMNS) + 1)
    varies = np.any(bits[:, 1:] != bits[:, :-1])
    return bool(varies) and any(np.array_equal(bits[n:, :-1], bits[:-n, 1:]) for n in variables)


class Windows:
    def __init__(self) -> None:
        self._lags: dict[int, tuple[int, int]] = {}
        """By their width: a column of the windows, and how many rows it lies before the label."""

    def start_in(
        self, base: Table, link: Link | None, windows: Table, labels: Table | None
    ) -> int | None:
        """The base's row for the first of them. `link` is the base's own."""
        if labels and labels.has_values and len(labels) == len(windows):
            start = _start_of(labels.column(), base, link)
            if start is not None and windows.has_values:
                self._learn_lag(base, link, windows, start)
            return start
        if not (windows.has_values and (windows.width in self._lags or are_windows(windows))):
            return None
        number, lag = self._lags.get(windows.width, (windows.width - 1, 1))
        start = _start_of(windows.column(number), base, link)
        return None if start is None or start + lag + len(windows) > len(base) else start + lag

    def _learn_lag(self, base: Table, link: Link | None, windows: Table, start: int) -> None:
        for number in range(windows.width)[: -_MOST_COLUMNS - 1 : -1]:
            own = _start_of(windows.column(number), base, link)
            if own is not None and own < start:
                self._lags[windows.width] = number, start - own
                return


def _start_of(values: Array, base: Table, link: Link | None) -> int | None:
    """The row from which the base has these values in a column, perhaps on another scale."""
    if len(base) < len(values) or not likeness.is_numeric(values):
        return None
    if len(np.unique(values)) < _FEWEST_VALUES:
        return None
    # Of a step's output only the first rows are kept, but a scaler keeps the order of its input.
    is_of_step = not base.has_values and link and isinstance(link.event, events.Transformed)
    table = link.table if link and is_of_step else base
    for number in range(table.width if table.has_values else 0)[:_MOST_COLUMNS]:
        if not likeness.is_numeric(series := table.column(number)):
            continue
        for start in _starts(series, values):
            stretch = series[start : start + len(values)]
            is_unscaled = likeness.are_equal(stretch, values)
            if conversions.between(stretch, values) and not (is_of_step and is_unscaled):
                return start
    return None


def _starts(series: Array, values: Array) -> Iterator[int]:
    """Where it rises and falls as they do."""
    course, wanted, start = _course(series), _course(values), -1
    for _ in range(_MOST_STARTS):
        if (start := course.find(wanted, start + 1)) < 0:
            return
        yield start


def _course(values: Array) -> bytes:
    return (values[1:] > values[:-1]).tobytes()
