"""Versions of state.json, whose histories mostly start with the same bytes.

A walk reads one version for each transition. To parse each of them whole would take a time that
grows with the square of their number.
"""

import json
import re
from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

from phasegate_hooks.contract.state import Entry, State

# The schema allows this key in one place, and in a string the quotes would be escaped.
_HISTORY = re.compile(rb'"history"\s*:\s*\[')


class Abridged(NamedTuple):
    """A file without the first entries of its history. It is valid only if the whole file is."""

    data: bytes
    skipped: tuple[Entry, ...] = ()
    offsets: tuple[int, ...] = (0,)
    """Where each skipped entry starts in the history, and then the first that was kept."""


class StateVersion:
    """A file that is valid."""

    def __init__(self, data: bytes, abridged: Abridged, rest: State) -> None:
        """`rest` is what the abridged file holds."""
        self.data = data
        self.state = rest._replace(history=abridged.skipped + rest.history)
        self._known_offsets = abridged.offsets

    def abridge(self, other: bytes) -> Abridged:
        """Another version, without the entries at its start that this one has, byte for byte."""
        start, other_start = _history_start(self.data), _history_start(other)
        if not start or not other_start or not self.state.history:
            return Abridged(other)
        history, offsets = memoryview(self.data)[start:], self._offsets

        def differs_at(entry: int) -> bool:
            # With the entry's opening brace, so that no stray comma is cut away.
            return not other.startswith(history[: offsets[entry] + 1], other_start)

        count = bisect_left(range(len(offsets)), True, key=differs_at) - 1
        if count < 1:
            return Abridged(other)
        data = other[:other_start] + other[other_start + offsets[count] :]
        return Abridged(data, self.state.history[:count], offsets[: count + 1])

    @cached_property
    def _offsets(self) -> tuple[int, ...]:
        """Where each entry's opening brace stands, from the start of the history."""
        *skipped, first = self._known_offsets
        # Latin-1 has one character for each byte, so its positions are those of the bytes.
        text = self.data[_history_start(self.data) + first :].decode("latin-1")
        decoder, found, end = json.JSONDecoder(), [], 0
        for _ in self.state.history[len(skipped) :]:
            position = text.index("{", end)
            found.append(first + position)
            _, end = decoder.raw_decode(text, position)
        return (*skipped, *found)


def _history_start(data: bytes) -> int:
    """The position after the history's opening bracket, or 0 if it cannot be told."""
    found = _HISTORY.search(data) if json.detect_encoding(data).startswith("utf-8") else None
    return found.end() if found else 0
