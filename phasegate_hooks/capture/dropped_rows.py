"""Finding a table in its source when some rows were dropped, and the rest kept their order.

The script may have renumbered the rows and recoded most columns. A few unchanged ones are enough.
"""

from collections.abc import Iterator

import numpy as np

from phasegate_hooks.capture.events import Table
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.tables import HEAD

_LEAST_KEPT = 0.7
_MOST_UNSURE = 0.1
_MOST_COLUMNS = 300
# Without names, a column with fewer values could pass for another.
_FEWEST_VALUES = 20


def positions_in_source(table: Table, count: int, source: Table) -> tuple[Array, Array] | None:
    """Of the table's first `count` rows. And which of them are unsure."""
    if not (table.has_values and source.has_values and _LEAST_KEPT <= count / len(source) < 1):
        return None
    if not (unchanged := dict(_unchanged_columns(table, count, source))):
        return None
    ours, theirs = table.hashes_of([*unchanged]), source.hashes_of([*unchanged.values()])
    assert ours is not None
    assert theirs is not None
    ours = ours[:count]
    earliest, from_the_end = _earliest(ours, theirs), _earliest(ours[::-1], theirs[::-1])
    if earliest is None or from_the_end is None:
        return None
    is_unsure = earliest != len(theirs) - 1 - from_the_end[::-1]
    return (earliest, is_unsure) if is_unsure.mean() <= _MOST_UNSURE else None


def _unchanged_columns(table: Table, count: int, source: Table) -> Iterator[tuple[int, int]]:
    """Going by the first rows. Each with its number in the source."""
    within = slice(int(HEAD / _LEAST_KEPT))
    heads = [source.bits(n, within) for n in range(min(source.width, _MOST_COLUMNS))]
    for number in range(min(table.width, _MOST_COLUMNS)):
        head = table.bits(number, slice(min(HEAD, count)))
        if table.names and source.names:
            tried = [n for n in range(len(heads)) if source.names[n] == table.names[number]]
        else:
            tried = [*range(len(heads))] if len(np.unique(head)) >= _FEWEST_VALUES else []
        yield from ((number, n) for n in tried if _earliest(head, heads[n]) is not None)


def _earliest(wanted: Array, values: Array) -> Array | None:
    """The first positions at which the values follow each other as wanted."""
    among, positions = values.tolist(), [-1]
    try:
        for value in wanted.tolist():
            positions.append(among.index(value, positions[-1] + 1))
    except ValueError:
        return None
    return np.array(positions[1:])
