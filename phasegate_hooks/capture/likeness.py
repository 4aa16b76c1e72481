"""Whether two tables hold the same rows, although their values have been changed."""

import zlib
from functools import lru_cache

import numpy as np

from phasegate_hooks.capture.events import Table
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.tables import HEAD
from phasegate_hooks.probe.tables import Table as AnyTable

_MOST_COLUMNS = 300
# Fewer bytes than this say so little that two columns may agree by chance, or by being periodic.
_TELLING_BYTES = 28


def ranks(values: Array) -> Array:
    """Scaling, a logarithm or a label encoder keeps them."""
    comparable = values.astype(str) if values.dtype == object else values
    found: Array = np.unique(comparable, return_inverse=True)[1]
    return found


def signature(values: Array) -> bytes:
    """Of at most `HEAD` values."""
    return ranks(values).astype(np.uint8).tobytes()


def is_telling(signature: bytes) -> bool:
    ordered = bytes(sorted(signature))
    if signature in (ordered, ordered[::-1]):
        return False
    return len(zlib.compress(signature)) >= min(_TELLING_BYTES, len(signature))


def signatures(table: AnyTable, positions: Array, most: int | None = None) -> list[bytes]:
    """One for each column."""
    numbers = range(table.width)[:most]
    return [signature(table.column(number, positions[:HEAD])) for number in numbers]


def telling(table: AnyTable, positions: Array) -> frozenset[bytes]:
    return _telling(table, tuple(positions[:HEAD].tolist()))


# Each new table is held against the same few parts of the same earlier ones.
@lru_cache(256)
def _telling(table: AnyTable, positions: tuple[int, ...]) -> frozenset[bytes]:
    own = signatures(table, np.array(positions, int), _MOST_COLUMNS)
    return frozenset(filter(is_telling, own))


def in_both(one: Table, other: Table, positions: Array) -> tuple[AnyTable, Array, AnyTable, Array]:
    """Both tables, each with some rows that the other has too and whose values were kept.

    `positions` says where each row of the one stands in the other, or has -1.
    """
    ours, theirs = one.head or one, other.head or other
    own = np.empty(0, int)
    if ours.has_values and theirs.has_values:
        known = positions[: len(ours)]
        own = np.flatnonzero((known >= 0) & (known < len(theirs)))
        # From all over the table, since two may start alike and then go different ways.
        own = own[np.unique(np.linspace(0, len(own) - 1, min(len(own), HEAD)).astype(int))]
    return ours, own, theirs, positions[own]


def shared(one: Table, other: Table, positions: Array) -> frozenset[bytes]:
    """The telling columns that both have, if the one's rows stand there in the other."""
    ours, own_rows, theirs, their_rows = in_both(one, other, positions)
    if not len(own_rows):
        return frozenset()
    return telling(ours, own_rows) & telling(theirs, their_rows)


def is_taken_from(table: Table, other: Table, positions: Array) -> bool:
    """Are the table's rows those at these positions of the other?"""
    ours, own_rows, theirs, their_rows = in_both(table, other, positions)
    if not len(own_rows) or not (own := telling(ours, own_rows)):
        return False
    both = own & (others := telling(theirs, their_rows))
    if not both or np.any(np.diff(positions[positions >= 0]) != 1):
        return bool(both)
    # Two files can agree in a column or two from their first row on, such as the day of the week.
    if table.names and table.names == other.names:
        return len(both) > 0.75 * len(own)
    return len(both) >= 0.5 * min(len(own), len(others))


def are_equal(one: Array, other: Array) -> bool:
    return one.shape == other.shape and bool(equal_cells(one, other).all())


def equal_cells(one: Array, other: Array) -> Array:
    """A number that went through float32 is still the same."""
    if is_numeric(one) != is_numeric(other):
        return np.zeros(len(one), bool)
    if "f" in (one.dtype.kind, other.dtype.kind):
        return np.isclose(one, other, rtol=2e-7, atol=1e-12, equal_nan=True)
    return np.asarray(one == other)


def is_numeric(values: Array) -> bool:
    return values.dtype.kind in "biuf"


def is_missing(values: Array) -> Array:
    if values.dtype == object:
        return np.asarray(np.equal(values, np.array(None)))
    return np.asarray(values != values)


def keeps_order(before: Array, after: Array) -> bool:
    """Is `after` a function of `before` that never falls?"""
    order = np.lexsort((after, before))
    steps, rises = np.diff(before[order].astype(float)), np.diff(after[order].astype(float))
    return bool(np.all(rises >= 0) and np.all(rises[steps == 0] == 0))


def renames(before: Array, after: Array) -> bool:
    one, other = ranks(before), ranks(after)
    pairs = np.unique(one * (int(other.max()) + 1) + other)
    return bool(len(pairs) == one.max() + 1 == other.max() + 1)
