"""Keeping each value once: a table that has an earlier one's rows is kept as their positions."""

from __future__ import annotations

import hashlib
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from threading import RLock
from typing import Any

import numpy as np

from . import arrays, containers, locating, log, nearby
from .cells import Array
from .tables import EVERY_ROW, HEAD, Block, Kept, Table, Taken

# A new table comes from a source, or from one of the latest.
_SOURCES, _LATEST, _PARTS = 8, 10, 24
# Tables that the script made give way to newer ones beyond this multiple of the largest table.
_MADE_PER_LARGEST, _LEAST_BUDGET = 1.5, 8_000_000
_FIRST_MADE = 2
_WIDEST_HEAD = 64


class _Keeper:
    def __init__(self) -> None:
        self.lock = RLock()
        self.facts: dict[str, dict[str, Any]] = {}
        self.sources: deque[Kept] = deque(maxlen=_SOURCES)
        self.latest: deque[Kept] = deque(maxlen=_LATEST)
        self.columns: deque[Kept] = deque(maxlen=_LATEST)
        self.parts: deque[tuple[int, Array]] = deque(maxlen=_PARTS)
        self.made: dict[str, list[arrays.Stored]] = {}
        """The files that may be given up, by table, from the one that was used longest ago."""
        self.outputs: set[str] = set()
        self.largest = 0
        self.first_made = 0


_keeper = _Keeper()


def keep(value: Any, *, whole_of: Any = None) -> str | None:
    """Gives its key. The script's variables may hold the `whole_of` which it is a part."""
    table = containers.table_of(value)
    if table is None:
        return None
    with _keeper.lock:
        key = key_of(table)
        if not _is_known(key):
            taken = _locate(table)
            if whole_of is not None and not taken and (bases := _keep_nearby(table, whole_of)):
                taken = locating.locate(table, bases, _orders)
            _store(key, table, taken)
        return key


def keep_source(value: Any) -> str | None:
    """What was read is never given up."""
    with _keeper.lock:
        key = keep(value)
        _keeper.made.pop(key or "", None)
        for kept in (*_keeper.latest, *_keeper.columns):
            if kept.key == key and kept not in _keeper.sources:
                _keeper.sources.append(kept)
        return key


def keep_outline(value: Any) -> str | None:
    """For the output of a library's step, which says nothing that its input does not."""
    table = containers.table_of(value)
    if table is None or table.width == 1:
        return keep(table)
    with _keeper.lock:
        key = key_of(table)
        if not _is_known(key):
            _store(key, table, None, with_values=False)
        return key


def keep_output(value: Any) -> str | None:
    """For a model's output, or a batch that is too small to be worth looking for."""
    table = containers.table_of(value)
    if table is None:
        return None
    with _keeper.lock:
        key = key_of(table)
        if key not in _keeper.facts and key not in _keeper.outputs:
            _keeper.outputs.add(key)
            log.note_if_room("table", key, _described(key, table, None, with_values=True))
        return key


def keep_taken(key: str, positions: Array) -> str:
    """These rows of a table that was kept."""
    own = hashlib.sha1(key.encode() + positions.tobytes()).hexdigest()[:24]
    with _keeper.lock:
        if own not in _keeper.facts:
            base = _keeper.facts[key]
            facts = {"length": len(positions), "width": base["width"], "names": base["names"]}
            facts |= {"base": key, "columns": [*range(base["width"])], "is_by_value": False}
            facts |= {"positions": arrays.store(positions), "index": "taken"}
            _keeper.facts[own] = facts
            log.note_if_room("table", own, facts)
    return own


def keep_suspects(table: Table | None) -> str | None:
    """Some columns of a table whose values are not kept. Nothing is ever taken from them."""
    if table is None:
        return None
    with _keeper.lock:
        key = key_of(table)
        if key not in _keeper.facts:
            _store(key, table, None, is_base=False)
        return key


def keep_labels(value: Any, rows: str | None) -> tuple[str | None, str | None, str | None]:
    """With a longer table of which the rows are a part, and the script's labels for all of that."""
    key, table = keep(value), containers.table_of(value)
    if not (key and table and rows) or table.width > 1 or "base" in _keeper.facts[key]:
        return key, None, None
    with _keeper.lock:
        taken = _kept(rows).taken
        if not taken or len(taken.base) == len(table) or not isinstance(taken.base, Kept):
            return key, None, None
        for vector in nearby.vectors(len(taken.base)):
            whole = containers.table_of(vector)
            if whole and np.array_equal(whole.bits(0, taken.positions), table.bits(0, EVERY_ROW)):
                return key, taken.base.key, keep(whole)
    return key, None, None


def expect(length: int, *parts: Array) -> None:
    """These rows of a table of this length are likely to come as tables of their own."""
    _keeper.parts.extend((length, part) for part in parts)


def key_of(table: Table) -> str:
    digest = hashlib.sha1(repr((table.length, table.width, table.names)).encode())
    is_small = table.has_values and table.length * table.width <= HEAD * 4
    if is_small or (table.width == 1 and table.has_values):
        for block in table.blocks:
            digest.update(block.values.tobytes() + ascii((block.kind, block.texts)).encode())
    elif (hashes := table.hashes) is not None:
        digest.update(hashes.tobytes())
    if table.index is not None:
        digest.update(table.index.tobytes())
    return digest.hexdigest()[:24]


def _is_known(key: str) -> bool:
    """If so, it counts as used now."""
    facts = _keeper.facts.get(key)
    if not facts:
        return False
    _touch(key)
    is_recent = any(kept.key == key for kept in (*_keeper.latest, *_keeper.columns))
    if not is_recent:
        _remember(_kept(key))
    return True


def _touch(key: str | None) -> None:
    while key:
        if key in _keeper.made:
            _keeper.made[key] = _keeper.made.pop(key)
        key = _keeper.facts[key].get("base")


def _kept(key: str) -> Kept:
    for kept in (*_keeper.sources, *_keeper.latest, *_keeper.columns):
        if kept.key == key:
            return kept
    facts = _keeper.facts[key]
    bases = {facts["base"]: _kept(facts["base"])} if "base" in facts else {}
    return Kept(key, log.folder, facts, bases)


def _remember(kept: Kept) -> None:
    (_keeper.columns if kept.width == 1 else _keeper.latest).append(kept)


def _locate(table: Table) -> Taken | None:
    columns = _keeper.columns if table.width == 1 else ()
    bases = dict.fromkeys([*reversed(columns), *reversed(_keeper.latest), *_keeper.sources])
    # Most bases have one of a few lengths, and the script's variables are the same for all.
    orders = lru_cache(None)(lambda count, length: [*_orders(count, length)])
    return locating.locate(table, [*bases], orders)


def _orders(count: int, length: int) -> Iterator[Array]:
    yield from (part for n, part in reversed(_keeper.parts) if (len(part), n) == (count, length))
    yield from nearby.positions(count, length)


def _keep_nearby(table: Table, value: Any) -> list[Kept]:
    """As for `X[:300]`, where no call has shown X."""
    for whole in nearby.wholes(value):
        live = containers.table_of(whole)
        if live and locating.locate(table, [live], _orders):
            # The whole may in turn be some columns of a table that was shuffled.
            return [_kept(key)] if (key := keep(live, whole_of=whole)) else []
    return []


def _store(
    key: str, table: Table, taken: Taken | None, *, with_values: bool = True, is_base: bool = True
) -> None:
    facts = _keeper.facts[key] = _described(key, table, taken, with_values)
    log.note_if_room("table", key, facts)
    _touch(key)
    if is_base:
        _remember(_kept(key))
    files = [stored for pair in facts.get("blocks", ()) for stored in pair if stored]
    files += [facts["hashes"]] if "hashes" in facts else []
    size = sum(map(arrays.size_of, files))
    _keeper.largest = max(_keeper.largest, size)
    if size and table.width > 1 and with_values and is_base and not _keeper.sources:
        _keeper.first_made += 1
        if _keeper.first_made <= _FIRST_MADE:
            return  # Where no reader was seen, these are the data.
    if size and table.width > 1:
        _keeper.made[key] = files
        _stay_within_budget()


def _stay_within_budget() -> None:
    budget = max(_LEAST_BUDGET, _MADE_PER_LARGEST * _keeper.largest)
    total = sum(arrays.size_of(stored) for files in _keeper.made.values() for stored in files)
    for key in [*_keeper.made][:-1]:
        if total <= budget:
            return
        for stored in _keeper.made.pop(key):
            total -= arrays.size_of(stored)
            if isinstance(stored[0], str):
                log.forget(stored[0], arrays.size_of(stored))
        # What was taken from it has lost its values too, and must be no base for others.
        for kept in [kept for kept in _keeper.latest if key in _chain(kept.key)]:
            _keeper.latest.remove(kept)


def _chain(key: str | None) -> Iterator[str]:
    while key:
        yield key
        key = _keeper.facts[key].get("base")


def _described(key: str, table: Table, taken: Taken | None, with_values: bool) -> dict[str, Any]:
    facts: dict[str, Any] = {"length": table.length, "width": table.width, "names": table.names}
    if table.index is not None:
        facts["index"] = _stored_index(key, table.index, taken)
    own = [*range(table.width)]
    if taken and isinstance(taken.base, Kept):
        is_all = np.array_equal(taken.positions, np.arange(len(table)))
        facts["base"], facts["columns"] = taken.base.key, [*taken.columns]
        facts["positions"] = None if is_all else arrays.store(taken.positions)
        facts["is_by_value"] = taken.is_by_value
        own = [number for number in own if taken.columns[number] < 0]
    has_values = table.has_values and table.width <= containers.WIDEST
    if own and has_values and with_values:
        # Another process may keep other columns of the same table, or have it in another type.
        layout = zlib.crc32(repr((own, [block.values.shape for block in table.blocks])).encode())
        facts["blocks"] = _stored(f"{key}.{layout:x}", _selected(table.blocks, own))
    elif own and (hashes := table.hashes) is not None:
        facts["hashes"] = arrays.store(hashes, f"{key}.hashes")
    is_large = table.length > HEAD and table.width > 1
    if own and has_values and (is_large or not with_values):
        facts["head"] = _stored(f"{key}.head", [*_head(table)])
    return facts


def _stored_index(key: str, index: Array, taken: Taken | None) -> Any:
    if index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index))):
        return "range"
    theirs = taken.base.index if taken else None
    is_alike = theirs is not None and theirs.dtype.kind == index.dtype.kind
    if taken and theirs is not None and is_alike and np.array_equal(theirs[taken.positions], index):
        return "taken"
    return _stored(f"{key}.index", [containers.block_of(index)])[0]


def _selected(blocks: Sequence[Block], numbers: Sequence[int]) -> Iterator[Block]:
    start, wanted = 0, np.array(numbers)
    for block in blocks:
        width = block.values.shape[1]
        own = wanted[(wanted >= start) & (wanted < start + width)] - start
        if len(own):
            yield block if len(own) == width else Block(block.values[:, own])
        start += width


def _head(table: Table) -> Iterator[Block]:
    for block in _selected(table.blocks, range(min(table.width, _WIDEST_HEAD))):
        if block.texts is None:
            yield Block(block.values[:HEAD])
        else:
            yield containers.block_of(block.column(0, slice(HEAD)))


def _stored(name: str, blocks: Any) -> list[tuple[arrays.Stored, arrays.Stored | None]]:
    found = []
    for number, block in enumerate(blocks):
        values = block.values if block.values.shape[1] > 1 else block.values[:, 0]
        texts = block.texts and arrays.store_texts(block.texts, f"{name}.{number}.texts")
        found.append((arrays.store(values, f"{name}.{number}.{values.dtype.char}"), texts or None))
    return found
