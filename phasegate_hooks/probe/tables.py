"""A table: an array, a data frame or a list, as it was at the time of a call.

The probe holds the user's values as a `Live` table for a moment. What it keeps is a `Kept` one,
which phasegate reads again after the run.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import arrays, cells
from .cells import Array

EVERY_ROW = slice(None)
HEAD = 256
"""So many first rows stay, also of a table whose values are not kept."""


class Block:
    """A matrix of numbers, or one column. With `texts`, the values are positions in that list."""

    def __init__(self, values: Array, texts: list[str | None] | None = None, kind: str = ""):
        self.values = values if values.ndim == 2 else values[:, None]
        self.texts = texts
        self.kind = kind or values.dtype.str
        """The type that the values had, before they were stored in a narrower one."""

    def column(self, number: int, positions: Array | slice) -> Array:
        values = self.values[positions, number]
        return values.astype(self.kind, copy=False) if self.texts is None else self._words[values]

    def bits(self, number: int, positions: Array | slice) -> Array:
        values = self.values[positions, number]
        return cells.bits(values) if self.texts is None else self._text_bits[values]

    def sampled_bits(self, positions: Array) -> Array:
        values = self.values[positions].T
        return cells.bits(values) if self.texts is None else self._text_bits[values]

    def hashes(self, factors: Array) -> Array:
        if self.texts is None:
            return cells.dense_hashes(self.values, factors)
        found: Array = self.bits(0, EVERY_ROW) * factors[0]
        return found

    @cached_property
    def _words(self) -> Array:
        return np.array(self.texts, object)

    @cached_property
    def _text_bits(self) -> Array:
        return cells.text_bits(self.texts or [])


class Taken(NamedTuple):
    """Some columns of a table are those of an earlier one, at certain rows."""

    base: Table
    positions: Array
    columns: Sequence[int]
    """For each column, its number in the base, or -1."""
    is_by_value: bool = False
    """The rows were found by their values alone, so an equal row may be another."""

    @property
    def is_whole(self) -> bool:
        return -1 not in self.columns


class Table:
    """One that is sparse or very wide has `hashes`, and no values."""

    length: int
    width: int
    names: list[str] | None = None
    index: Array | None = None
    taken: Taken | None = None

    def __len__(self) -> int:
        return self.length

    @property
    def blocks(self) -> list[Block]:
        """The columns that are not taken from a base. Empty if they are not at hand."""
        raise NotImplementedError

    @property
    def known_hashes(self) -> Array | None:
        return None

    @property
    def has_values(self) -> bool:
        if self.taken is None:
            return bool(self.blocks)
        return self.taken.base.has_values and (self.taken.is_whole or bool(self.blocks))

    @property
    def hashes(self) -> Array | None:
        """One for each row. None if neither they nor the values were kept."""
        if self.known_hashes is not None:
            return self.known_hashes
        return self.hashes_of(range(self.width))

    def column(self, number: int = 0, positions: Array | slice = EVERY_ROW) -> Array:
        if self.taken and self.taken.columns[number] >= 0:
            base, rows, columns, _ = self.taken
            return base.column(columns[number], rows[positions])
        block, within = self._places[number]
        return block.column(within, positions)

    def bits(self, number: int, positions: Array | slice) -> Array:
        if self.taken and self.taken.columns[number] >= 0:
            base, rows, columns, _ = self.taken
            return base.bits(columns[number], rows[positions])
        block, within = self._places[number]
        return block.bits(within, positions)

    def sampled_bits(self, positions: Array) -> Array:
        """A line for each column, with the bits of a few rows."""
        own = [block.sampled_bits(positions) for block in self.blocks]
        if self.taken is None:
            return np.concatenate(own)
        base, rows, columns, _ = self.taken
        found = base.sampled_bits(rows[positions])[[*columns]]
        if own:
            found[np.array(columns) < 0] = np.concatenate(own)
        return found

    def hashes_of(self, numbers: Sequence[int]) -> Array | None:
        """As if it had only these columns."""
        numbers = tuple(numbers)
        if self.known_hashes is not None and numbers == tuple(range(self.width)):
            return self.known_hashes
        if self.taken and all(self.taken.columns[number] >= 0 for number in numbers):
            found = self.taken.base.hashes_of([self.taken.columns[n] for n in numbers])
            return None if found is None else found[self.taken.positions]
        if not self.has_values:
            return None
        if numbers not in self._hashes:
            # A search over columns asks for ever new ones, each of which takes memory.
            for old in [*self._hashes][:-1]:
                del self._hashes[old]
            self._hashes[numbers] = self._hashed(numbers)
        return self._hashes[numbers]

    def _hashed(self, numbers: Sequence[int]) -> Array:
        hashes = np.zeros(self.length, np.uint64)
        factors: dict[Block, Array] = {}
        for number, weight in zip(numbers, cells.weights(len(numbers))):
            if number not in self._places:
                hashes += self.bits(number, EVERY_ROW) * weight
                continue
            block, within = self._places[number]
            own = factors.setdefault(block, np.zeros(block.values.shape[1], np.uint64))
            own[within : within + 1] += weight
        for block, own in factors.items():
            hashes += block.hashes(own)
        return hashes

    @cached_property
    def _hashes(self) -> dict[tuple[int, ...], Array]:
        return {}

    @cached_property
    def _places(self) -> dict[int, tuple[Block, int]]:
        """Where each of its own columns lies."""
        own = (n for n in range(self.width) if not self.taken or self.taken.columns[n] < 0)
        places = ((block, n) for block in self.blocks for n in range(block.values.shape[1]))
        return dict(zip(own, places))


class Live(Table):
    def __init__(
        self, blocks: list[Block], names: list[str] | None = None, index: Array | None = None
    ) -> None:
        self.length = len(blocks[0].values)
        self.width = sum(block.values.shape[1] for block in blocks)
        self.names, self.index, self._blocks = names, index, blocks

    @property
    def blocks(self) -> list[Block]:
        return self._blocks


class Hashed(Table):
    def __init__(self, hashes: Array, width: int, index: Array | None = None) -> None:
        self.length, self.width, self.index, self._known = len(hashes), width, index, hashes

    @property
    def blocks(self) -> list[Block]:
        return []

    @property
    def known_hashes(self) -> Array:
        return self._known


class Kept(Table):
    """From the facts that `keeping` noted. Its files may have been given up since."""

    def __init__(
        self, key: str, folder: str, facts: Mapping[str, Any], earlier: Mapping[str, Kept]
    ) -> None:
        self.key, self.facts, self._folder = key, facts, folder
        self.length, self.width, self.names = facts["length"], facts["width"], facts.get("names")
        self.pieces: Sequence[Kept] = ()
        """The batches of which it was joined afterwards, if it was."""
        self._base = earlier[facts["base"]] if "base" in facts else None

    @cached_property
    def taken(self) -> Taken | None:  # type: ignore[override]
        if self._base is None:
            return None
        facts = self.facts
        is_all = facts["positions"] is None
        positions = np.arange(self.length) if is_all else self._load(facts["positions"])
        return Taken(self._base, positions, facts["columns"], facts["is_by_value"])

    @cached_property
    def index(self) -> Array | None:  # type: ignore[override]
        given = self.facts.get("index")
        if given == "range":
            return np.arange(self.length)
        if given == "taken" and self.taken and self.taken.base.index is not None:
            return self.taken.base.index[self.taken.positions]
        found = self._blocks([given]) if given else []
        return as_index(found[0]) if found else None

    @cached_property
    def blocks(self) -> list[Block]:
        return self._blocks(self.facts.get("blocks", ()))

    @cached_property
    def known_hashes(self) -> Array | None:
        stored = self.facts.get("hashes")
        return self._load(stored) if stored and arrays.is_there(self._folder, stored) else None

    @cached_property
    def head(self) -> Table | None:
        """Its first rows at least."""
        if self.has_values:
            return self
        blocks = self._blocks(self.facts.get("head", ()))
        return Live(blocks, self.names) if blocks else None

    def _blocks(self, listed: Sequence[tuple[arrays.Stored, arrays.Stored | None]]) -> list[Block]:
        folder = self._folder
        try:
            return [
                Block(
                    arrays.load(folder, values),
                    texts and arrays.load_texts(folder, texts),
                    values[3],
                )
                for values, texts in listed
            ]
        except FileNotFoundError:
            return []

    def _load(self, stored: arrays.Stored) -> Array:
        return arrays.load(self._folder, stored)


def as_index(block: Block) -> Array:
    values = block.column(0, EVERY_ROW)
    return values if block.texts is None else values.astype(str)
