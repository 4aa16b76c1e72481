"""The metrics of predicted numbers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from phasegate_hooks.ml.stats.functions import Calls, OwnMetric
from phasegate_hooks.ml.stats.metrics import Array, Influence, Summary, Tally, average


@dataclass(frozen=True)
class NumberOutcomes:
    truth: Array
    predicted: Array
    own: Mapping[str, OwnMetric] = field(default_factory=dict)

    def __getitem__(self, rows: Array) -> "NumberOutcomes":
        return NumberOutcomes(self.truth[rows], self.predicted[rows], self.own)

    def tallies(self, metric: str, levels: int | None = None) -> Iterator[Summary]:
        if metric in self.own:
            yield Calls(self.own[metric].function, self.truth, self.predicted)
        else:
            yield _ERRORS[metric](self.truth, self.predicted)

    def influence(self, metric: str, owners: Array, count: int) -> Influence:
        if metric == "r2":
            # The spread of the targets is the same for every candidate, and erratic in few rows.
            shares = (self.truth - self.predicted) ** 2 / self.truth.var()
            return average(1 - shares).influence(owners, count)
        return next(self.tallies(metric)).influence(owners, count)

    def why_undefined(self, metric: str) -> str:
        if metric in self.own:
            return self.own[metric].why_undefined()
        return "a target is 0" if metric == "mape" else "every row has the same target"

    def narrowed_to(self, other: "NumberOutcomes") -> "NumberOutcomes":
        return self


def _mape(truth: Array, predicted: Array) -> Tally:
    return average(np.abs(truth - predicted) / np.where(truth == 0, np.nan, np.abs(truth)))


def _r2(truth: Array, predicted: Array) -> Tally:
    def finish(sums: Array) -> Array:
        count, total, squares, errors = sums.T
        spread = squares - total**2 / count
        return np.where(spread > squares * 1e-12, 1 - errors / spread, np.nan)

    centred = truth - np.median(truth)
    return Tally(
        [(0, None), (1, centred), (2, centred**2), (3, (truth - predicted) ** 2)], 4, finish
    )


_ERRORS: dict[str, Callable[[Array, Array], Tally]] = {
    "mae": lambda truth, predicted: average(np.abs(truth - predicted)),
    "rmse": lambda truth, predicted: average((truth - predicted) ** 2, np.sqrt),
    "mape": _mape,
    "r2": _r2,
}
