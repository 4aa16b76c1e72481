"""Feeds the numbers of splits to the search for rows that were made from other rows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml import column_hints
from phasegate_hooks.ml.leaks.comparisons import Comparison, Pair, Side
from phasegate_hooks.ml.stats import coincidence, neighbours
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.neighbours import FEWEST_FEATURES, Grid, Nearest, Search, Trace
from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.table import Table

_MANY_VALUES = 20
_MOST_CONSIDERED = 200
_DISTANCES = 10**8
_FEWEST_PROBES, _MOST_PROBES = 100, 1000
_FEWEST_EARLIER = 30
_ROWS_AT_ONCE = 2**18
_LEADS = (4, 2, 1.5)
_FEWEST_TWINS = 10
_OWN_NEIGHBOURS = 5


class Space(NamedTuple):
    """The features with many numbers, in which rows have a distance."""

    names: list[str]
    means: Array
    spreads: Array
    is_continuous: bool
    """So many features have fractions that no two rows are equal by chance."""
    is_on_grid: bool
    """Its values often repeat, so rows may well agree in them and differ in other features."""
    grid: Grid

    @classmethod
    def of(cls, train: Table, features: list[str]) -> "Space":
        names = [name for name in features if train.form(name) & forms.NUMBER]
        head = column_hints.numbers(train, names)
        distinct = [np.unique(column[np.isfinite(column)]) for column in head.T]
        varied = [n for n, values in enumerate(distinct) if len(values) > _MANY_VALUES]
        fractions = sum(len(it) > _MANY_VALUES and (it % 1).any() for it in distinct)
        varied = [n for n in varied if np.abs(distinct[n]).max() < 1e100][:_MOST_CONSIDERED]
        chosen = [varied[n] for n in neighbours.independent(head[:, varied])] if varied else []
        chosen = chosen if len(chosen) >= FEWEST_FEATURES and train.size >= _FEWEST_EARLIER else []
        means, spreads = np.nanmean(head[:, chosen], axis=0), np.nanstd(head[:, chosen], axis=0)
        is_on_grid = sum(2 * len(distinct[n]) > len(head) for n in chosen) < FEWEST_FEATURES
        names = [names[n] for n in chosen]
        # In the same steps as `columns`, so that equal numbers stay equal.
        grid = Grid.of(np.nan_to_num((head[:, chosen] - means) * (1 / spreads)))
        return cls(names, means, spreads, fractions >= FEWEST_FEATURES, is_on_grid, grid)

    def columns(self, cells: Cells) -> dict[str, str]:
        """What an extract needs for this. A missing number stands at the mean."""
        scaled = (
            f"try_cast(({cells.number(name)} - {mean:.17e}) * {1 / spread:.17e} AS FLOAT)"
            for name, mean, spread in zip(self.names, self.means, self.spreads, strict=True)
        )
        return {f"x{n}": it for n, it in enumerate(scaled)}


class NearCopies(NamedTuple):
    found: Array
    """Which rows of the table."""
    probed: int
    made_by: str = ""


def find(comparison: Comparison, space: Space, equal: Array) -> NearCopies:
    """No rows, unless more show some trace than a clean split may. `equal` rows are left out."""
    size, pairs = comparison.table.size, comparison.pairs
    earlier = sum(side.extract.table.size for side in pairs[0].earlier)
    count = int(np.clip(_DISTANCES // earlier, _FEWEST_PROBES, _MOST_PROBES))
    masks = [pair.later.mask() & ~equal for pair in pairs]
    held_out = np.flatnonzero(np.any(masks, axis=0))
    probed = np.sort(np.random.default_rng(0).choice(held_out, min(count, len(held_out)), False))
    if comparison.has_repeats:
        first = np.argmax(masks, axis=0)
        masks = [mask & (first == number) for number, mask in enumerate(masks)]
    shown: dict[Trace, Array] = {}
    leads = np.ones(size)
    for pair, mask in zip(pairs, masks, strict=True):
        if not len(rows := probed[mask[probed]]):
            continue
        probes, _ = _numbers(pair.later, space, f"rowid IN {rows.tolist()} ORDER BY rowid")
        search = Search(probes, -space.means / space.spreads, space.grid)
        for block in (block for side in pair.earlier for block in _blocks(side, space)):
            search.show(block)
        leads[rows] = search.leads()
        for trace, has_it in search.traces(is_on_grid=space.is_on_grid).items():
            shown.setdefault(trace, np.zeros(size, bool))[rows[has_it]] = True
    for trace, found in shown.items():
        expected = trace.by_chance * len(probed)
        if found.sum() > expected + 2 * math.sqrt(expected) + 1:
            return NearCopies(found, len(probed), trace.made_by)
    # Between folds, the earlier rows have as many twins among themselves.
    if comparison.split != "folds" and (lead := _surplus(leads[probed], pairs[0], space, count)):
        return NearCopies(leads > lead, len(probed), neighbours.NOISE.made_by)
    return NearCopies(np.zeros(size, bool), len(probed))


def _surplus(leads: Array, pair: Pair, space: Space, count: int) -> float | None:
    """A lead that far more of the later rows have than of the earlier among themselves."""
    # Evenly spread rows have a lead with this chance, and real ones more often.
    likely = [
        lead
        for lead in _LEADS
        if (leads > lead).sum() >= max(_FEWEST_TWINS, 1.5 * len(leads) / lead ** len(space.names))
    ]
    if not likely:
        return None
    train = pair.earlier[0]
    size = train.extract.table.size
    rows = np.sort(np.random.default_rng(0).choice(size, min(count, size), replace=False))
    nearest = Nearest(_numbers(train, space, f"rowid IN {rows.tolist()}")[0], _OWN_NEIGHBOURS)
    for block in (block for side in pair.earlier for block in _blocks(side, space)):
        nearest.show(block)
    own = neighbours.leads(nearest.offsets())
    for lead in likely:
        later, earlier = int((leads > lead).sum()), int((own > lead).sum())
        is_twice = later / len(leads) > 2 * earlier / len(own)
        if is_twice and coincidence.is_surplus(later, len(leads), earlier + 1, len(own)):
            return lead
    return None


def _blocks(side: Side, space: Space) -> Iterator[Array]:
    table = side.extract.table
    for start in range(0, table.size, _ROWS_AT_ONCE):
        table.engine.show(f"near copies: {start / table.size:.0%} of {table.shown}")
        rows, keys = _numbers(side, space, f"rowid >= {start} AND rowid < {start + _ROWS_AT_ONCE}")
        # Repeats of one row would crowd out a probe's other neighbours.
        ordered = np.sort(keys)
        has_repeats = (ordered[1:] == ordered[:-1]).any()
        yield rows[np.unique(keys, return_index=True)[1]] if has_repeats else rows


def _numbers(side: Side, space: Space, condition: str) -> tuple[Array, Array]:
    """A line for each row, and a hash of each."""
    columns = ", ".join(f"coalesce(x{n}, 0) AS x{n}" for n in range(len(space.names)))
    query = f"{side.select(f'{columns}, rows')} AND {condition}"
    *numbers, keys = side.extract.table.engine.arrays(query)
    table = np.array(numbers)
    return table.clip(-1e6, 1e6, out=table).T, keys
