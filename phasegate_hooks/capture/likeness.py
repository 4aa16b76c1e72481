"""Whether two tables hold the same rows, although their values have been changed."""

import zlib
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture.trace import Table
from phasegate_hooks.probe.cells import Array

SAMPLE = 256
_MOST_COLUMNS = 300
# Fewer bytes than this say so little that two columns may agree by chance, or by being periodic.
_TELLING_BYTES = 28


class Signature(NamedTuple):
    """The ranks of some values of a column. Scaling, a logarithm or a label encoder keeps them."""

    ranks: bytes

    @classmethod
    def of(cls, values: Array) -> "Signature":
        comparable = values.astype(str) if values.dtype == object else values
        return cls(np.unique(comparable, return_inverse=True)[1].astype(np.uint8).tobytes())

    @property
    def is_telling(self) -> bool:
        is_sorted = self.ranks in (ordered := bytes(sorted(self.ranks)), ordered[::-1])
        return not is_sorted and len(zlib.compress(self.ranks)) >= min(
            _TELLING_BYTES, len(self.ranks)
        )


def signatures(table: Table, positions: Array) -> list[Signature]:
    """One for each column."""
    numbers = range(table.width if table.has_values else 0)
    return [Signature.of(table.column(number, positions[:SAMPLE])) for number in numbers]


def telling(table: Table, positions: Array) -> set[Signature]:
    numbers = range(min(table.width, _MOST_COLUMNS) if table.has_values else 0)
    found = (Signature.of(table.column(number, positions[:SAMPLE])) for number in numbers)
    return {signature for signature in found if signature.is_telling}


def is_taken_from(table: Table, own: set[Signature], other: Table, positions: Array) -> bool:
    """Are the table's rows those at these positions of the other? `own` are its `telling`."""
    shared = own & (theirs := telling(other, positions))
    if not shared or np.any(np.diff(positions) != 1):
        return bool(shared)
    # Two files can agree in a column or two from their first row on, such as the day of the week.
    if table.names and table.names == other.names:
        return len(shared) > 0.75 * len(own)
    return len(shared) >= 0.5 * min(len(own), len(theirs))


def common_hashes(one: Table, other: Table) -> tuple[Array, Array] | None:
    """Of both tables' rows, over the columns that both have."""
    if one.names and other.names and one.names != other.names:
        names = [name for name in one.names if name in other.names]
        is_most = len(names) >= max(2, 0.5 * max(one.width, other.width))
        if is_most and one.has_values and other.has_values:
            ours, theirs = ([*map(it.index, names)] for it in (one.names, other.names))
            return one.hashes_of(ours), other.hashes_of(theirs)
    return (one.hashes, other.hashes) if one.width == other.width else None


def positions_in(values: Array, wanted: Array) -> Array:
    """Where each wanted value stands, or -1. Equal values are handed out in turn."""
    order, turn = np.argsort(values, kind="stable"), np.argsort(wanted, kind="stable")
    ordered, asked = values[order], wanted[turn]
    first, end = (np.searchsorted(ordered, asked, side) for side in ("left", "right"))
    earlier = np.arange(len(asked)) - np.searchsorted(asked, asked)
    found = np.full(len(wanted), -1)
    found[turn] = np.where(first < end, order[np.minimum(first + earlier, end - 1)], -1)
    return found


def share(some: Array, among: Array) -> float:
    return float(np.isin(some, among).mean()) if len(some) else 0.0


def are_equal(one: Array, other: Array) -> bool:
    if one.shape != other.shape or (one.dtype.kind in "biuf") != (other.dtype.kind in "biuf"):
        return False
    return bool(np.array_equal(one, other))
