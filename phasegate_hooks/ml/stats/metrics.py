"""Metrics as functions of sums over rows.

Sums add up, so one matrix product gives a metric for a thousand resamples at once.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_BATCHES = 8
_WIDTH_AT_ONCE = 2000
_EXACT_COUNT = 2**20
"""A resample may have sixteen times as many rows of a kind, and float32 still counts them."""


class Outcomes(Protocol):
    """What was true and what a model predicted, for each row. Each task has its own kind."""

    @property
    def truth(self) -> Array: ...

    def __getitem__(self, rows: Array) -> Self: ...

    def tallies(self, metric: str, levels: int | None = None) -> Iterator["Summary"]:
        """`levels` coarsens scores, which keeps the sums of a ranking few."""

    def why_undefined(self, metric: str) -> str: ...

    def narrowed_to(self, other: Any) -> Self:
        """These outcomes, in a form that can be compared with another model's."""


class ModelOutcomes(Outcomes, Protocol):
    """Those of a model's own predictions, which can be compared with other candidates'."""

    def influence(self, metric: str, owners: Array, count: int) -> "Influence": ...


class Influence(NamedTuple):
    value: float
    by_owner: Array
    """How much higher the metric would be if all rows were like those of each owner."""

    @classmethod
    def by_jackknife(cls, values: Array) -> "Influence":
        """From the metric on all rows, and then without each owner in turn."""
        steps = values[0] - values[1:]
        return cls(values[0], (len(steps) - 1) * np.where(np.isfinite(steps), steps, 0))

    @classmethod
    def mean_of(cls, several: Iterable["Influence"]) -> "Influence":
        """Over the classes or folds for which the metric is defined."""
        found = [*several]
        values, by_owner = zip(
            *([it for it in found if np.isfinite(it.value)] or found), strict=True
        )
        return cls(float(np.mean(values)), np.mean(by_owner, axis=0))


class Summary(Protocol):
    """What gives a metric for any choice of rows: a `Tally`, or calls to a function."""

    @property
    def width(self) -> int: ...

    @property
    def imagined(self) -> Array | None: ...

    @property
    def finish(self) -> Callable[[Array], Array]: ...

    def within(self, members: Array) -> "Summary":
        """As one for more rows, of which it has those that the mask marks."""

    def sums(self, owners: Array, count: int, rows: Array | slice = ...) -> Array: ...

    def resampled(self, owners: Array, weights: Array) -> Array:
        """The metric on all rows, and then for each line of weights on their owners."""

    def influence(self, owners: Array, count: int) -> Influence: ...


class Tally(NamedTuple):
    """Each row adds to some of `width` sums, from which `finish` gets the metric, or NaN."""

    terms: Sequence[tuple[Array | int, Array | None]]
    """Which sum each row adds to, and how much, if not 1."""
    width: int
    finish: Callable[[Array], Array]
    imagined: Array | None = None
    """For a bounded metric, a line of sums for each kind of row that a small sample may lack.

    A line counts for the share of rows that are of its class.
    """
    members: Array | None = None
    """A mask of the rows that the terms are of, if not all."""

    def sums(self, owners: Array, count: int, rows: Array | slice = slice(None)) -> Array:
        """A line of sums for each owner of rows."""
        if self.members is not None:
            is_member = self.members[rows]
            owners = owners[is_member]
            if not isinstance(rows, slice):
                rows = np.cumsum(self.members)[rows[is_member]] - 1
        sums = np.zeros(count * self.width)
        for column, amount in self.terms:
            cells = owners * np.int64(self.width)
            cells += column if isinstance(column, int) else column[rows]
            sums += np.bincount(cells, None if amount is None else amount[rows], len(sums))
        return sums.reshape(count, self.width)

    def within(self, members: Array) -> "Tally":
        return self._replace(members=members)

    def resampled(self, owners: Array, weights: Array) -> Array:
        """A few at a time, since thousands of classes make each line of sums long."""
        sums = self.sums(owners, weights.shape[1])
        whole = sums.sum(axis=0, keepdims=True)
        # Counts are exact in float32, which is twice as quick.
        if all(amount is None for _, amount in self.terms) and whole.max() < _EXACT_COUNT:
            sums = sums.astype(np.float32)
        batches = np.array_split(weights, _BATCHES + self.width // _WIDTH_AT_ONCE)
        lines = chain([whole], ((some @ sums).astype(float, copy=False) for some in batches))
        return np.concatenate([*map(self.finish, lines)])

    def influence(self, owners: Array, count: int) -> Influence:
        sums = self.sums(owners, count)
        whole = sums.sum(axis=0)
        return Influence.by_jackknife(self.finish(np.vstack([whole, whole - sums])))


def value(metric: str, outcomes: Outcomes) -> float:
    owners = np.zeros(len(outcomes.truth), np.int8)
    return float(values(outcomes.tallies(metric), lambda tally: tally.sums(owners, 1))[0])


def values(all_tallies: Iterable[Summary], sums: Callable[[Summary], Array]) -> Array:
    """The metric for each line of sums. Those of several classes or folds are averaged."""
    with np.errstate(all="ignore"):
        return mean_of_defined(
            np.stack([tally.finish(sums(tally)) for tally in all_tallies], axis=1)
        )


def mean_of_defined(table: Array) -> Array:
    """Of each line, over what is defined."""
    is_defined = np.isfinite(table)
    return np.asarray(np.where(is_defined, table, 0).sum(axis=1) / is_defined.sum(axis=1))


def average(
    losses: Array, then: Callable[[Array], Array] = np.asarray, ends: Sequence[float] = ()
) -> Tally:
    """`ends` are the least and the most that a row can have."""
    imagined = np.array([[1, end] for end in ends]) if ends else None
    return Tally([(0, None), (1, losses)], 2, lambda it: then(it[:, 1] / it[:, 0]), imagined)
