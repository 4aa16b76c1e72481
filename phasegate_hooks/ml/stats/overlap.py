"""Which test items lie inside training documents. The items are indexed, and documents stream by.

Words are found and hashed in the bytes of many documents at once, which makes a gigabyte bearable.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml.stats import phrases
from phasegate_hooks.ml.stats.metrics import Array

PHRASE = 8
TURN = "\x1e"
"""Stands between the turns or cells of a document."""
_MOST_SHARING = 10
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 24
_MASKS = np.array([2 ** (8 * n) - 1 for n in range(9)], np.uint64)
_KEPT = (it if it > 127 or chr(it).isalnum() or chr(it) == TURN else 32 for it in range(256))
_FOLDED = bytes(_KEPT).lower()
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff])")
_BEYOND_ASCII = re.compile("[^\0-\x7f]+")


class Words(NamedTuple):
    hashes: Array
    ends: Array
    """For each text, how many words there are up to its end."""
    turn_ends: Array

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Words":
        plain = (
            it if it.isascii() else _BEYOND_ASCII.sub(lambda m: _plain(m[0]), it) for it in texts
        )
        folded = [it.encode().translate(_FOLDED, b"'") for it in plain]
        data = TURN.encode().join([b"", *folded, b" " * 8])
        letters = np.frombuffer(data, np.uint8)
        is_letter = letters > 32
        edges = np.flatnonzero(is_letter[1:] != is_letter[:-1])
        starts, lengths = edges[::2] + 1, edges[1::2] - edges[::2]
        # A word goes by its first eight bytes and its length.
        hashes = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))[starts]
        hashes &= _MASKS.take(lengths, mode="clip")
        hashes *= _MIXER
        hashes += lengths.view(np.uint64)
        ends = np.searchsorted(starts, np.cumsum([len(it) + 1 for it in folded]))
        return cls(hashes, ends, np.searchsorted(starts, np.flatnonzero(letters == ord(TURN))))


class Items:
    """An item's own words are those outside the phrases that many items share, as a template."""

    def __init__(self, texts: Sequence[str], coverage: float) -> None:
        words, self._coverage = Words.of(texts), coverage
        self._owners = owners = np.repeat(np.arange(len(texts)), np.diff(words.ends, prepend=0))
        starts, hashes = phrases.phrases(words.hashes, owners, PHRASE)
        is_common = phrases.is_among(hashes, phrases.shared(hashes, owners[starts], _MOST_SHARING))
        is_own = ~phrases.covered(len(owners), starts[is_common], PHRASE)
        is_all_common = np.bincount(owners, is_own, len(texts)) == 0
        self._is_own = is_own | is_all_common[owners]
        self.sizes = np.bincount(owners, self._is_own, len(texts)).astype(int)
        kept = np.flatnonzero(~is_common | is_all_common[owners[starts]])
        kept = kept[np.argsort(hashes[kept])]
        self._starts, self._hashes = starts[kept], hashes[kept]
        self._is_known = np.zeros(2**_SLOT_BITS, bool)
        self._is_known[_slots(self._hashes)] = True
        self._short, self._short_hashes = _short(words.hashes[self._is_own], np.cumsum(self.sizes))

    def within(self, documents: Sequence[str]) -> Array:
        """A line for each item that one of them has: the item, and that document."""
        words = Words.of(documents)
        found = [self._by_phrases(words), self._by_turns(words)]
        return np.concatenate([np.column_stack(it) for it in found])

    def _by_phrases(self, words: Words) -> tuple[Array, Array]:
        hashes = phrases.hashed(words.hashes, PHRASE)
        places = np.flatnonzero(self._is_known[_slots(hashes)])
        documents = np.searchsorted(words.ends, places, "right")
        is_whole = places + PHRASE <= words.ends[documents]
        hashes, documents = hashes[places[is_whole]], documents[is_whole]
        first, last = (np.searchsorted(self._hashes, hashes, it) for it in ("left", "right"))
        counts, size = last - first, max(len(self._owners), 1)
        matches = np.repeat(last - np.cumsum(counts), counts) + np.arange(counts.sum())
        starts = np.unique(np.repeat(documents, counts) * size + self._starts[matches])
        documents, covered = np.divmod(np.unique(starts[:, np.newaxis] + np.arange(PHRASE)), size)
        keys = (documents * len(self.sizes) + self._owners[covered])[self._is_own[covered]]
        pairs, shared = np.unique(keys, return_counts=True)
        documents, items = np.divmod(pairs, len(self.sizes))
        is_inside = shared > self._coverage * self.sizes[items]
        return items[is_inside], documents[is_inside]

    def _by_turns(self, words: Words) -> tuple[Array, Array]:
        """An item that is shorter than a phrase must equal a whole turn or cell."""
        turns, hashes = _short(words.hashes, words.turn_ends)
        order = np.argsort(hashes)
        is_found = phrases.is_among(self._short_hashes, hashes[order])
        turns = turns[order[np.searchsorted(hashes[order], self._short_hashes[is_found])]]
        return self._short[is_found], np.searchsorted(words.ends, words.turn_ends[turns])


def _short(words: Array, ends: Array) -> tuple[Array, Array]:
    """Which of the runs that end there are shorter than a phrase, and a hash of each."""
    lengths = np.diff(ends, prepend=0)
    which = np.flatnonzero((lengths > 0) & (lengths < PHRASE))
    hashes = np.zeros(len(which), np.uint64)
    for back in range(1, PHRASE):
        hashes = hashes * _MIXER + words.take(ends[which] - back, mode="clip") * (
            lengths[which] >= back
        )
    return which, hashes


def _slots(hashes: Array) -> Array:
    return np.asarray(hashes >> np.uint64(64 - _SLOT_BITS)).view(np.int64)


@lru_cache(2**12)
def _plain(text: str) -> str:
    """In a script without spaces, each character stands for a word."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "")
    kept = (it if unicodedata.category(it)[0] in "LMN" else " " for it in folded)
    return _UNSPACED.sub(r" \1 ", "".join(kept))
