"""A walk reads one state after another, each with nearly the history of the last.

So the entries that a valid state began with are cut out of the next, byte for byte, and only what
is left is read. That is a state too, and it is valid only if the whole is: in a valid one, the
first `"history": [` can be nothing but the start of the history, and entries stand by themselves.
"""

import json
import re
from bisect import bisect_right
from typing import NamedTuple

from phasegate_hooks.contract.state import Entry

# UTF-16 has a NUL in its first characters, and its other bytes could spell anything.
_HEAD = re.compile(rb'[^\0]*?"history"[ \t\r\n]*:[ \t\r\n]*\[')
_AFTER_ENTRY = re.compile(rb"[ \t\r\n]*(?:,(?=[ \t\r\n]*\{)|(?=\]))")


class Cut(NamedTuple):
    shared: tuple[Entry, ...]
    rest: bytes
    """The state without them."""


class KnownHistory:
    def __init__(
        self, data: bytes, entries: tuple[Entry, ...], ends: list[int] | None = None
    ) -> None:
        """`data` is a valid state. `ends` are those of its first entries, if they are known."""
        head = _HEAD.match(data)
        self._body = memoryview(data)[head.end() if head else len(data) :]
        self._entries = entries
        self._ends = ends or [0]
        """Where in the body the first N entries end."""
        self._find_ends()

    def cut(self, data: bytes) -> Cut | None:
        if not (head := _HEAD.match(data)) or not (count := self._shared(data, head.end())):
            return None
        after = _AFTER_ENTRY.match(data, head.end() + self._ends[count])
        return Cut(self._entries[:count], head[0] + data[after.end() :]) if after else None

    def extended(self, data: bytes, cut: Cut, entries: tuple[Entry, ...]) -> "KnownHistory":
        """The one to go on with, once the state has been found valid."""
        if len(entries) == len(cut.shared):
            return self
        return KnownHistory(data, entries, self._ends[: len(cut.shared) + 1])

    def _shared(self, data: bytes, start: int) -> int:
        ends = self._ends
        low, high = 0, bisect_right(ends, len(data) - start) - 1
        while low < high:
            middle = (low + high + 1) // 2
            if data.startswith(self._body[ends[low] : ends[middle]], start + ends[low]):
                low = middle
            else:
                high = middle - 1
        return low

    def _find_ends(self) -> None:
        start, end = self._ends[-1], 0
        # In Latin-1 a character is a byte, and whatever is not ASCII stands inside a string.
        text, decoder = str(self._body[start:], "latin-1"), json.JSONDecoder()
        while text and len(self._ends) <= len(self._entries):
            _, end = decoder.raw_decode(text, text.index("{", end))
            self._ends.append(start + end)
