"""Finding a table's rows, with the same values, in an earlier table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from .cells import Array
from .tables import Table, Taken

Orders = Callable[[int, int], Iterable[Array]]
"""Gives the known ways to take so many rows from a table of so many: the parts of its splits."""
_SAMPLE = 48
_SPARSEST = 16


def locate(table: Table, bases: Sequence[Table], orders: Orders) -> Taken | None:
    """In the first base that has all its columns, or else in the one that has most."""
    best: Taken | None = None
    # The first rows of a table that was oversampled are also all of the one before it.
    for base in sorted(bases, key=lambda base: len(base) != len(table)):
        for positions in likely_positions(table, base, orders):
            found = _at(table, base, positions, least=_count(best) + 1)
            if found and found.is_whole:
                return found
            best = found or best
    if best or table.width == 1:
        return best
    return next(filter(None, (_by_value(table, base) for base in bases)), None)


def likely_positions(table: Table, base: Table, orders: Orders) -> Iterator[Array]:
    if len(table) > len(base) and table.index is None:
        return
    ours, theirs = table.index, base.index
    if ours is not None and theirs is not None and ours.dtype.kind == theirs.dtype.kind:
        if len(ours) == len(theirs) and np.array_equal(ours, theirs):
            yield np.arange(len(table))
        elif all(label in theirs for label in ours[:: 1 + len(ours) // 4]):
            found = positions_in(theirs, ours)
            yield from [found] if found.min() >= 0 else []
    if len(table) <= len(base):
        yield from orders(len(table), len(base))
        yield np.arange(len(table))
    if len(table) < len(base):
        yield np.arange(len(base) - len(table), len(base))


def positions_in(values: Array, wanted: Array) -> Array:
    """Where each wanted value stands, or -1. Equal values are handed out in turn."""
    if (found := _by_lookup(values, wanted)) is not None:
        return found
    order, turn = np.argsort(values, kind="stable"), np.argsort(wanted, kind="stable")
    ordered, asked = values[order], wanted[turn]
    first, end = np.searchsorted(ordered, asked, "left"), np.searchsorted(ordered, asked, "right")
    earlier = np.arange(len(asked)) - np.searchsorted(asked, asked)
    found = np.full(len(wanted), -1)
    found[turn] = np.where(first < end, order[np.minimum(first + earlier, end - 1)], -1)
    return found


def shared_columns(table: Table, base: Table) -> list[int] | None:
    """For each column, its number in the base or -1, going by names or else by position."""
    if table.names and base.names:
        numbers = {name: number for number, name in enumerate(base.names)}
        if any(name in numbers for name in table.names):
            return [numbers.get(name, -1) for name in table.names]
    return [*range(table.width)] if table.width == base.width else None


def _by_lookup(values: Array, wanted: Array) -> Array | None:
    """Without sorting, for row numbers that each stand once."""
    if values.dtype.kind not in "iu" or wanted.dtype.kind not in "iu" or not len(values):
        return None
    low, high = int(values.min()), int(values.max())
    if high - low > _SPARSEST * (len(values) + len(wanted)) or high > np.iinfo(np.int64).max:
        return None
    places = np.full(high - low + 2, -1)
    places[values - values.dtype.type(low)] = np.arange(len(values))
    if np.count_nonzero(places >= 0) < len(values):
        return None
    offsets = wanted.astype(np.int64) - low
    found: Array = places[np.where((offsets >= 0) & (offsets <= high - low), offsets, -1)]
    return found


def _count(taken: Taken | None) -> int:
    return sum(number >= 0 for number in taken.columns) if taken else 0


def _at(table: Table, base: Table, positions: Array, least: int) -> Taken | None:
    """Half of the columns that vary must be the base's."""
    if not (table.has_values and base.has_values):
        every = [*range(table.width)]
        is_same = table.width == base.width and _agree(table, Taken(base, positions, every))
        return Taken(base, positions, every) if is_same else None
    sample = np.linspace(0, len(table) - 1, min(len(table), _SAMPLE)).astype(int)
    if table.width == 1 and len(sample) < _SAMPLE // 3:
        return None  # A few labels are equal to others by chance.
    theirs = [bits.tobytes() for bits in base.sampled_bits(positions[sample])]
    by_content = {content: number for number, content in enumerate(theirs)}
    named = shared_columns(table, base) or [-1] * table.width
    columns, varying = [], []
    ours = table.sampled_bits(sample)
    for bits, same_name, varies in zip(ours, named, np.any(ours != ours[:, :1], axis=1).tolist()):
        content = bits.tobytes()
        if same_name >= 0 and theirs[same_name] == content:
            columns.append(same_name)
        else:
            columns.append(by_content.get(content, -1) if varies else -1)
        if varies:
            varying.append(columns[-1] >= 0)
    found = Taken(base, positions, columns)
    is_enough = any(varying) and 2 * sum(varying) >= len(varying) and _count(found) >= least
    if is_enough and not _agree(table, found):
        # A column with a few gaps filled looks the same in a sample.
        found = found._replace(columns=[*_verified(table, found)])
        return found if 2 * _count(found) >= table.width and _count(found) >= least else None
    return found if is_enough else None


def _verified(table: Table, taken: Taken) -> Iterator[int]:
    for own, theirs in enumerate(taken.columns):
        is_same = theirs >= 0 and table.width > 1
        if is_same:
            bits = taken.base.bits(theirs, taken.positions)
            is_same = np.array_equal(table.bits(own, slice(None)), bits)
        yield theirs if is_same else -1


def _agree(table: Table, taken: Taken) -> bool:
    base, positions, columns, _ = taken
    if table.width == 1 and table.has_values and base.has_values:
        # Labels and predictions must not be taken for others that differ only beyond float32.
        one, other = table.column(), base.column(columns[0], positions)
        is_float = one.dtype.kind == "f"
        return one.dtype == other.dtype and np.array_equal(one, other, equal_nan=is_float)
    own = [number for number, theirs in enumerate(columns) if theirs >= 0]
    ours, theirs = table.hashes_of(own), base.hashes_of([columns[number] for number in own])
    return ours is not None and theirs is not None and np.array_equal(ours, theirs[positions])


def _by_value(table: Table, base: Table) -> Taken | None:
    columns = shared_columns(table, base)
    if not columns or -1 in columns:
        return None
    ours, theirs = table.hashes, base.hashes_of(columns)
    if ours is None or theirs is None or not all(np.any(theirs == ours[end]) for end in (0, -1)):
        return None
    found = positions_in(theirs, ours)
    return Taken(base, found, columns, is_by_value=True) if found.min() >= 0 else None
