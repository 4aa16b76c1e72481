"""Which rows must be new against which: each split against the earlier ones, and each fold."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml import marks
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.table import Extract, Table

_FEW_FOLDS = 10


class Side(NamedTuple):
    """Some rows of a split."""

    extract: Extract
    condition: str = "true"

    def select(self, columns: str) -> str:
        return f"SELECT {columns} FROM {self.extract.name} WHERE {self.condition}"

    def mask(self, condition: str = "true") -> Array:
        return self.extract.mask(f"{self.condition} AND {condition}")


class Pair(NamedTuple):
    earlier: list[Side]
    later: Side

    def before(self, columns: str) -> str:
        return " UNION ALL ".join(side.select(columns) for side in self.earlier)


class Comparison(NamedTuple):
    """A row offends if it does in any of the pairs."""

    split: str
    table: Table
    size: int
    """How many of its rows are held out."""
    others: str
    """What they are compared with, in words."""
    pairs: list[Pair]
    has_repeats: bool = False
    """A row may be held out many times, and each time is another chance of a coincidence."""

    def in_any(self, offending: Callable[[Pair], Array]) -> Array:
        found: Array = reduce(or_, map(offending, self.pairs))
        return found

    def in_earlier(self, column: str) -> Array:
        """The rows whose value in a column of the extracts is also an earlier row's."""
        return self.in_any(lambda pair: pair.later.mask(f'"{column}" IN ({pair.before(column)})'))


def comparisons(extracts: dict[str, Extract], *, has_time: bool) -> Iterator[Comparison]:
    train = extracts["train"]
    if marks.has_own_folds(train.table):
        yield _of_own_folds(train)
    elif train.table.folds is not None:
        yield _of_folds(train, train.table.folds, has_time=has_time)
    sides = [Side(extract) for extract in extracts.values()]
    for n, (split, later) in list(enumerate(extracts.items()))[1:]:
        others = " or ".join(side.extract.table.shown for side in sides[:n])
        yield Comparison(split, later.table, later.table.size, others, [Pair(sides[:n], sides[n])])


def _of_own_folds(train: Extract) -> Comparison:
    table, engine = train.table, train.table.engine
    marked, lists = Extract(table, engine.new_name()), table.extract(marks.fold_lists)
    engine.run(f"CREATE TABLE {marked.name} AS FROM {train.name} POSITIONAL JOIN {lists.name}")
    pairs = [
        Pair(
            [Side(marked, f"list_contains(trained, {number})")],
            Side(marked, f"list_contains(held_out, {number})"),
        )
        for number in marks.fold_numbers(lists)
    ]
    size = marked.where("len(held_out) > 0").rows
    return Comparison("folds", table, size, "its fold's training rows", pairs, has_repeats=True)


def _of_folds(train: Extract, folds: Array, *, has_time: bool) -> Comparison:
    engine, count = train.table.engine, int(folds.max()) + 1
    marked = Extract(train.table, engine.new_name())
    numbers = engine.stored({"fold": folds})
    engine.run(f"CREATE TABLE {marked.name} AS FROM {train.name} POSITIONAL JOIN {numbers}")
    if has_time:
        query = f"SELECT fold FROM {marked.name} WHERE fold >= 0 GROUP BY 1 ORDER BY min(time), 1"
        order = [-1, *engine.array(query).tolist()]
        conditions = [(f"fold IN {order[:n]}", f"fold = {order[n]}") for n in range(1, count + 1)]
        # Nothing comes before the first fold, unless some rows are never held out.
        conditions = conditions[1:] if folds.min() >= 0 else conditions
    else:
        held = [f"fold = {n}" for n in range(count)]
        if count > _FEW_FOLDS:
            # Any two folds differ in some bit of their numbers, so these halves miss no pair.
            bits = range((count - 1).bit_length())
            held = [f"fold >= 0 AND (fold >> {bit}) % 2 = {it}" for bit in bits for it in (0, 1)]
        conditions = [(f"NOT ({it})", it) for it in held]
    pairs = [Pair([Side(marked, first)], Side(marked, second)) for first, second in conditions]
    others = "an earlier fold" if has_time else "another fold"
    return Comparison("folds", train.table, int(np.count_nonzero(folds >= 0)), others, pairs)
