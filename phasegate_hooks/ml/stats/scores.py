"""Scores that each item already has. A metric is their mean."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml.stats.metrics import Array, Outcomes, Tally, average


@dataclass(frozen=True)
class ScoreOutcomes:
    scores: dict[str, Array]
    """By name, each item's mean over its repeats."""
    shares: frozenset[str] = frozenset()
    """Those that run from 0 to 1."""
    weights: dict[str, Array] = field(default_factory=dict)
    """For the scores that some items lack, or that count more in some."""

    @property
    def truth(self) -> Array:
        return next(iter(self.scores.values()))

    def __getitem__(self, rows: Array) -> "ScoreOutcomes":
        scores, weights = (
            {name: values[rows] for name, values in by_name.items()}
            for by_name in (self.scores, self.weights)
        )
        return ScoreOutcomes(scores, self.shares, weights)

    def tallies(self, metric: str, levels: int | None = None) -> Iterator[Tally]:
        tally = average(self.scores[metric], ends=(0, 1) if metric in self.shares else ())
        if (weights := self.weights.get(metric)) is not None:
            # An item of ordinary weight must count as one row, as an imagined one does.
            weights = weights * np.count_nonzero(weights) / (weights.sum() or 1)
            tally = tally._replace(terms=[(0, weights), (1, weights * self.scores[metric])])
        yield tally

    def why_undefined(self, metric: str) -> str:
        return "its scores are too large to add up"

    def narrowed_to(self, other: "ScoreOutcomes") -> "ScoreOutcomes":
        return self


def bounded(metric: Metric, outcomes: Outcomes) -> Metric:
    """Only its values tell that a given score runs from 0 to 1."""
    is_share = isinstance(outcomes, ScoreOutcomes) and metric.name in outcomes.shares
    return metric._replace(lowest=0, highest=1) if is_share else metric
