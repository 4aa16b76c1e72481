"""The rows that loaders have handed out, each kept once, as it was the first time."""

from __future__ import annotations

import hashlib
import os
from typing import Any

import numpy as np

from ... import cells, containers, frames, keeping
from ...cells import Array
from ...tables import Block, Hashed, Live
from .. import named_rows
from . import data_sets
from .tensors import array_of, copy_of, is_tensor

Slot = tuple[Any, ...]
"""The way to one part of a batch."""
_LABEL_NAMES = ("labels", "label", "target", "targets", "y")
# More whole numbers than this in a row are tokens, and no categories.
_MOST_CATEGORIES = 8
_label_slots: dict[tuple[Slot, ...], Slot] = {}
"""By the layout of a batch, where a loss was seen to take the labels from."""


class Store:
    """Of one data set."""

    def __init__(self, rows: named_rows.Rows) -> None:
        self.rows = rows
        self.count = len(np.unique(rows.names))
        self.is_seen = np.zeros(len(rows.names), bool)
        self._unseen = len(rows.names)
        self.layout: tuple[Slot, ...] = ()
        self.numbers: dict[Slot, Array] = {}
        self.words: Array | None = None
        """For rows that are no few numbers: their text, their tokens or their digest."""
        self.column = ""
        self.width = 0
        """If `words` has the hashes of a wide table."""
        self.has_originals = rows.originals is not None and rows.column != named_rows.TEXT
        """A text stands for its row only if a batch has more than a few numbers for it."""

    @property
    def is_whole(self) -> bool:
        return not self._unseen

    def add(self, positions: Array, parts: dict[Slot, Any]) -> None:
        is_new = ~self.is_seen[positions]
        self.layout, positions = tuple(parts), positions[is_new]
        has_words = False
        for slot, part in parts.items():
            if self._is_few_numbers(slot, part):
                values = copy_of(part).reshape(len(part), -1)
                if slot not in self.numbers:
                    self.numbers[slot] = np.zeros(
                        (len(self.is_seen), values.shape[1]), values.dtype
                    )
                self.numbers[slot][positions] = values[is_new]
            elif self.rows.originals is not None:
                self.has_originals = True
            elif not has_words:
                has_words = True
                words = self._words_of(part, parts.get((*slot[:-1], "attention_mask")))
                if self.words is None:
                    self.words = np.zeros(len(self.is_seen), words.dtype)
                self.words[positions] = words[is_new]
        self.is_seen[positions] = True
        self._unseen -= len({*positions.tolist()})

    @property
    def label_slot(self) -> Slot | None:
        if slot := _label_slots.get(self.layout):
            return slot
        named = [slot for slot in self.numbers if slot and slot[-1] in _LABEL_NAMES]
        others = [slot for slot in self.numbers if slot != self.layout[0]]
        narrow = [slot for slot in others if self.numbers[slot].shape[1] == 1]
        return next((own[0] for own in (named, narrow, others) if len(own) == 1), None)

    def labels(self, positions: Array) -> Array | None:
        values = self.numbers.get(self.label_slot or ())
        return None if values is None else values[positions]

    def find_labels(self, positions: Array, target: Array) -> bool:
        """Given what a loss got for these rows, in any order. False if no part has that."""
        wanted = np.sort(target.astype(np.float32), axis=None)
        found = [
            slot
            for slot, values in self.numbers.items()
            if np.array_equal(np.sort(values[positions].astype(np.float32), axis=None), wanted)
        ]
        if len(found) == 1:
            _label_slots[self.layout] = found[0]
        return bool(found)

    def has_in_order(self, positions: Array, target: Array) -> bool:
        parts = (values[positions].astype(np.float32).ravel() for values in self.numbers.values())
        return any(np.array_equal(own, target.astype(np.float32).ravel()) for own in parts)

    def features(self, positions: Array) -> tuple[str, Array]:
        """The name of their column if they have only one, and their values."""
        if self.has_originals and self.rows.originals is not None:
            return self.rows.column, self.rows.originals[positions]
        if self.words is not None:
            return self.column, self.words[positions]
        own = [values for slot, values in self.numbers.items() if slot != self.label_slot]
        return "", np.hstack([values[positions] for values in own or self.numbers.values()])

    def _is_few_numbers(self, slot: Slot, part: Any) -> bool:
        if not is_tensor(part) or part.ndim > 3:
            return False
        width = part.numel() // len(part)
        if slot in self.numbers and self.numbers[slot].shape[1] != width:
            # Padded sequences. Those that were seen go on as their hashes.
            self.column, self.width = "hash", containers.WIDEST + 1
            self.words = _hashes(self.numbers.pop(slot))
        if self.words is not None and slot not in self.numbers and width > 1:
            return False
        return bool(width <= (containers.WIDEST if part.is_floating_point() else _MOST_CATEGORIES))

    def _words_of(self, part: Any, mask: Any) -> Array:
        if not is_tensor(part):
            self.column = named_rows.TEXT
            return np.array(part, object)
        values = array_of(part)
        if self.column == "hash" or (values.ndim == 2 and part.is_floating_point()):
            self.column, self.width = "hash", self.width or values.shape[1]
            return _hashes(values.reshape(len(values), -1))
        if values.ndim > 2:
            self.column = "digest"
            return data_sets.digests(values)
        self.column = named_rows.TOKENS
        is_token = array_of(mask) != 0 if is_tensor(mask) else values != 0
        # As words, so that the checks take them for the text that they stand for.
        rows = (row[own].tolist() for row, own in zip(values, is_token))
        texts = (" ".join(f"id{token}" for token in row) for row in rows)
        return np.array([*texts], object)


_stores: dict[tuple[str, bytes], Store] = {}


def store_of(data_set: Any) -> Store:
    """A script may make the same data set anew in each epoch."""
    rows = data_sets.rows_of(data_set)
    key = type(data_set).__name__, hashlib.sha1(rows.names.tobytes()).digest()
    if key not in _stores:
        _stores[key] = Store(rows)
    return _stores[key]


def keep(parts: list[tuple[Store, Array]]) -> str | None:
    """As a table whose index has the rows' names. None if they are not of one kind."""
    features = [store.features(positions) for store, positions in parts]
    if len({(column, values.shape[1:]) for column, values in features}) > 1:
        return None
    column, values = features[0][0], np.concatenate([values for _, values in features])
    names = np.concatenate([store.rows.names[positions] for store, positions in parts])
    if column == "hash":
        return keeping.keep(Hashed(values, parts[0][0].width, names))
    if column:
        return keeping.keep(Live([containers.block_of(values)], [column], names))
    return keeping.keep(Live([Block(values)], None, names), whole_of=values)


def naming(parts: list[tuple[Store, Array]]) -> dict[str, Any]:
    """The facts of a `labelled` event about the rows."""
    if any(store.rows.column != named_rows.FILE for store, _ in parts):
        return {"is_named": True}
    files = np.concatenate([store.features(positions)[1] for store, positions in parts])
    folders = {file.rpartition(os.sep)[0] for file in files.tolist()}
    common = os.path.commonpath([os.path.join(frames.TOP, folder) for folder in folders])
    return {"is_named": True, "folder": common}


def _hashes(matrix: Array) -> Array:
    return cells.dense_hashes(matrix, cells.weights(matrix.shape[1]))
