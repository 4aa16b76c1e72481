"""The rows that the judged model was fitted and scored on, as tables that the checks can read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import likeness
from phasegate_hooks.capture.likeness import Signature, positions_in
from phasegate_hooks.capture.rows import Part, Rows
from phasegate_hooks.capture.trace import Call, Table
from phasegate_hooks.probe.cells import Array

Columns = dict[str, Array]
DIGEST = "row_digest"


class Features(NamedTuple):
    """Of several parts, one after the other."""

    columns: Columns
    ids: Array
    received: list[str]
    """The columns that the model is known to have got."""
    unused: list[str]
    """Those that it is known not to have got."""
    labels_name: str | None


def features(parts: Sequence[Part], labels: Array, fit: Call, rows: Rows) -> Features:
    """As they left the split, or else as early as all of them have the same columns."""
    assert fit.rows
    sources = _in_split(parts, labels, rows) or _earliest(parts, rows)
    first = sources[0].table

    def joined(values: Iterable[Array]) -> Array:
        arrays = [*values]
        is_mixed = len({it.dtype == object for it in arrays}) > 1
        return np.concatenate([it.astype(str).astype(object) if is_mixed else it for it in arrays])

    ids = _ids(parts, sources, rows)
    if not first.has_values:
        hashes = joined(it.table.hashes[it.positions] for it in sources)
        digests = np.array([f"{it:016x}" for it in hashes.tolist()], object)
        return Features({DIGEST: digests}, ids, [DIGEST], [], None)
    given = first.names or [f"x{number}" for number in range(first.width)]
    columns: Columns = {}
    for number, name in enumerate(given):
        values = joined(it.table.column(number, it.positions) for it in sources)
        columns[free_name(name, columns)] = values
    received, is_known = _received(columns, np.concatenate([*map(rows.of, parts)]), fit, rows)
    others = [name for name in columns if name not in received]
    label = next((it for it in others if _is_label(columns[it], labels)), None)
    columns.pop(label or "", None)
    unused = [it for it in others if it != label and (is_known or _is_label(columns[it], labels))]
    return Features(columns, ids, received if fit.dropped is not None else [], unused, label)


def free_name(wanted: str, taken: Iterable[str]) -> str:
    """DuckDB takes names that differ only in case for one."""
    folded = {name.casefold() for name in taken}
    names = (f"{wanted.strip() or 'x'}{f'_{n}' if n > 1 else ''}" for n in count(1))
    return next(name for name in names if name.casefold() not in folded)


def _in_split(parts: Sequence[Part], labels: Array, rows: Rows) -> list[Part] | None:
    wanted = [*map(rows.of, parts)]
    tables = dict.fromkeys(it for split in reversed(rows.splits) for it in split.tables)
    for table in tables:
        positions = [positions_in(rows.ids[table], ids) for ids in wanted]
        if min(it.min() for it in positions) < 0:
            continue
        values = table.column(0, np.concatenate(positions)) if table.width == 1 else None
        # People also split the labels alone, or row numbers.
        is_number = values is not None and values.dtype != object and parts[0].table.width > 1
        if values is None or not (is_number or _is_label(values, labels)):
            return [Part(table, it) for it in positions]
    return None


def _earliest(parts: Sequence[Part], rows: Rows) -> list[Part]:
    ways = [[part.table, *_transformed_from(part.table, rows)] for part in parts]
    for depth in reversed(range(min(map(len, ways)))):
        # Counted from the start, since the training rows may have skipped the last steps.
        tables = [way[len(way) - min(map(len, ways)) + depth] for way in ways]
        if len({(it.width, *(it.names or ())) for it in tables}) == 1:
            return [Part(it, part.positions) for it, part in zip(tables, parts, strict=True)]
    return [*parts]


def _transformed_from(table: Table, rows: Rows) -> Iterator[Table]:
    """The tables from which this one was made, row for row."""
    for link in rows.way_to(table):
        if len(link.table) != len(table) or np.any(rows.ids[link.table] != rows.ids[table]):
            return
        yield link.table


def _ids(parts: Sequence[Part], sources: Sequence[Part], rows: Rows) -> Array:
    """The index where it names rows, and otherwise numbers that keep a shared row shared."""
    own = [*map(rows.of, parts)]
    ids = np.concatenate(own)
    if any(len(np.unique(it)) < len(it) for it in own):
        return np.arange(len(ids))
    _, first, same = np.unique(ids, return_index=True, return_inverse=True)
    indexes = [it.table.index[it.positions] for it in sources if it.table.index is not None]
    if len(indexes) == len(sources) and len({it.dtype.kind for it in indexes}) == 1:
        index = np.concatenate(indexes)
        if len(np.unique(index)) == len(first) and np.array_equal(index[first[same]], index):
            return index.astype(object) if index.dtype.kind == "U" else index
    is_one_table = len({it.table for it in sources}) == 1
    return np.concatenate([it.positions for it in sources]) if is_one_table else first[same]


def _received(columns: Columns, ids: Array, fit: Call, rows: Rows) -> tuple[list[str], bool]:
    """With whether the model got no others, nor anything made from them."""
    assert fit.rows
    table, taker = fit.rows, fit
    for link in rows.way_to(table):
        if not link.call and len(link.table) != len(table):
            break
        table, taker = link.table, (link.call and (link.call.fit or link.call)) or taker
        if [*columns] == table.names:
            break
    positions = positions_in(ids, rows.ids[table])
    own = np.flatnonzero(positions >= 0)[: likeness.SAMPLE]
    if not len(own) or not table.has_values:
        return [], False
    theirs = {name: Signature.of(values[positions[own]]) for name, values in columns.items()}
    received: set[str] = set()
    is_known = True
    for number, signature in enumerate(likeness.signatures(table, own)):
        name = table.names[number] if table.names else ""
        if number in (taker.dropped or ()) or name in (taker.dropped or ()):
            continue
        found = [name] if name in columns else [it for it in theirs if theirs[it] == signature]
        # As `get_dummies` names them.
        found = found or [it for it in columns if name.startswith(f"{it}_")]
        received.update(found)
        is_known &= bool(found)
    return [name for name in columns if name in received], is_known


def _is_label(values: Array, labels: Array) -> bool:
    """Also under other names, or on another scale."""
    sample = np.linspace(0, len(labels) - 1, min(len(labels), 2000)).astype(int)
    ours, theirs = (
        np.unique(
            it[sample].astype(str) if it.dtype == object else it[sample], return_inverse=True
        )[1]
        for it in (values, labels)
    )
    is_renamed = len({*zip(ours, theirs, strict=True)}) == ours.max() + 1 == theirs.max() + 1
    return bool(np.array_equal(ours, theirs) or (is_renamed and ours.max() < len(ours) / 4))
