"""A metric that is a function of the project's own, and so no function of sums."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from phasegate_hooks.ml.stats.metrics import Array, Influence

_MOST_CALLS = 1000


class Function(Protocol):
    error: str

    def values(self, **arrays: Array) -> Array:
        """For the rows of each of `owners`, or for each line of `weights` on them."""


class OwnMetric(NamedTuple):
    function: Function
    takes_score: bool = False
    labels: Callable[[], Array] | None = None
    """For classes, the label that each number stands for."""

    def why_undefined(self) -> str:
        return f"its function {self.function.error or 'returned no finite number'}"


class Calls(NamedTuple):
    """Stands in for a tally. Its one sum is the function's value."""

    function: Function
    truth: Array
    given: Array
    members: Array | None = None
    width: int = 1
    imagined: None = None

    @staticmethod
    def finish(sums: Array) -> Array:
        return sums[:, 0]

    def within(self, members: Array) -> "Calls":
        return self._replace(members=members)

    def sums(self, owners: Array, count: int, rows: Array | slice = slice(None)) -> Array:
        """Every owner must have rows. Those of a fold are asked for only as a whole."""
        return self._values(owners, rows)[:, np.newaxis]

    def resampled(self, owners: Array, weights: Array) -> Array:
        """Only the first resamples have a value, since each takes a call."""
        lines = np.vstack([np.ones(weights.shape[1]), weights[:_MOST_CALLS]]).astype(np.uint8)
        found = np.full(1 + len(weights), np.nan)
        found[: len(lines)] = self._values(owners, weights=lines)
        return found

    def influence(self, owners: Array, count: int) -> Influence:
        return Influence.by_jackknife(self.resampled(owners, 1 - np.eye(count)))

    def _values(self, owners: Array, rows: Array | slice = slice(None), **more: Array) -> Array:
        truth, given = self.truth[rows], self.given[rows]
        owners = owners if self.members is None else owners[self.members]
        if (given == given[0]).all():
            # Of equal scores a function takes the first as the best, and files are often sorted.
            order = np.random.default_rng(0).permutation(len(truth))
            truth, owners = truth[order], owners[order]
        return self.function.values(truth=truth, given=given, owners=owners, **more)
