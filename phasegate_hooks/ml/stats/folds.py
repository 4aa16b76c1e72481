"""A metric as the mean over the folds of a cross-validation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.metrics import Array, Influence, ModelOutcomes, Outcomes, Summary


@dataclass(frozen=True)
class FoldOutcomes:
    pooled: Outcomes
    folds: Array
    """Each row's fold, numbered from 0."""

    @property
    def truth(self) -> Array:
        return self.pooled.truth

    def __getitem__(self, rows: Array) -> "FoldOutcomes":
        return FoldOutcomes(self.pooled[rows], self.folds[rows])

    def tallies(self, metric: str, levels: int | None = None) -> Iterator[Summary]:
        for members in self._members():
            for tally in self.pooled[members].tallies(metric, levels):
                yield tally.within(members)

    def influence(self, metric: str, owners: Array, count: int) -> Influence:
        pooled = cast(ModelOutcomes, self.pooled)
        return Influence.mean_of(
            pooled[members].influence(metric, owners[members], count) for members in self._members()
        )

    def is_defined(self, metric: str) -> bool:
        return all(math.isfinite(metrics.value(metric, self.pooled[it])) for it in self._members())

    def why_undefined(self, metric: str) -> str:
        return self.pooled.why_undefined(metric)

    def narrowed_to(self, other: "FoldOutcomes") -> "FoldOutcomes":
        return FoldOutcomes(self.pooled.narrowed_to(other.pooled), self.folds)

    def _members(self) -> Iterator[Array]:
        return (self.folds == fold for fold in range(self.folds.max() + 1))
