"""The figure of a model that was picked by its score on the test rows, less what luck gave it."""

from typing import NamedTuple

import numpy as np

from phasegate_hooks.contract.measurements import CANDIDATES, CORRECTED, figure
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml import intervals
from phasegate_hooks.ml.report import Report
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.stats.bootstrap import Interval

ADVICE = "choose the model on a validation split"


class Estimate(NamedTuple):
    value: float
    interval: Interval | None = None

    def __str__(self) -> str:
        return intervals.described(self.value, self.interval)

    def less(self, luck: float, metric: Metric) -> "Estimate":
        def worse(value: float) -> float:
            moved = value - metric.gain(luck, 0)
            return float(np.clip(moved, metric.lowest, metric.highest))

        return Estimate(worse(self.value), self.interval and Interval(*map(worse, self.interval)))


class Correction:
    """Ask for it after the model's outcomes."""

    def __init__(self, report: Report, scoring: Scoring, barred: list[Metric]) -> None:
        self._report, self._split = report, scoring.split
        self._candidates = None
        if scoring.captured and scoring.is_on_test:
            from phasegate_hooks.ml.candidates import Candidates  # It loads concurrent.futures.

            self._candidates = Candidates(scoring, barred)
            report.measure(CANDIDATES, len(self._candidates), split=self._split)

    def measure(self, metric: Metric, found: Estimate) -> float | None:
        """Gives what luck added to the figure, or None if no choice was made on these rows."""
        if not self._candidates or (luck := self._candidates.luck(metric)) is None:
            return None
        value, interval = found.less(luck, metric)
        ends = intervals.ends(interval)
        self._report.measure(CORRECTED + metric.name, value, split=self._split, **ends)
        if figure(value) != figure(found.value):
            self._report.note(
                f"The model was picked from {len(self._candidates):,} candidates on these rows, so "
                f"its {metric.name} of {figure(found.value)} is corrected to {figure(value)}. "
                f"To avoid that cost, {ADVICE}"
            )
        return luck
