"""An exact join of word sets on their Jaccard similarity.

With words in one order, two similar sets must share one of their first few. Rare words come
first, so that few pairs do. Bounds on the overlap rule out most of those, and the rest are counted.

A word is one integer: from the top, its set's number, how common it is, and its hash.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

HASH_BITS = 40
WORD_BITS = 48
MOST_SETS = 2 ** (64 - WORD_BITS)
_SLOTS = 2**20
_PAIRS_AT_ONCE = 2**17
_SLACK = 1e-9
"""Keeps rounding from ruling out a pair that is exactly at the limit."""

Array = NDArray[Any]


def rarity(words: Array) -> Array:
    """How common words are, from a sample. A poor guess costs time, but loses no pair."""
    counts = np.bincount(_slots(words), minlength=_SLOTS)
    return np.asarray(np.minimum(8 * np.log2(1 + counts), 255), np.uint8)


class Sets:
    def __init__(self, words: Array, count: int, rarity: Array, similarity: float) -> None:
        words = np.sort(words | rarity[_slots(words)].astype(np.uint64) << HASH_BITS)
        words = words[np.append(True, words[1:] != words[:-1])[: len(words)]]
        owners = (words >> WORD_BITS).astype(np.int32)
        self.similarity = similarity
        self.words = words & (2**WORD_BITS - 1)
        self.sizes = np.bincount(owners, minlength=count)
        self.starts = np.cumsum(self.sizes) - self.sizes
        lengths = self.sizes - np.ceil(similarity * self.sizes - _SLACK).astype(int) + 1
        owner, position = _ranges(np.minimum(lengths, self.sizes))
        prefix = self.words[self.starts[owner] + position]
        order = np.argsort(prefix)
        self.prefix, self.owner = prefix[order], owner[order]
        self.remaining = (self.sizes[owner] - position)[order]
        """How many words of the set are left from this one on."""

    def __getitem__(self, number: int) -> Array:
        start = int(self.starts[number])
        return np.asarray(self.words[start : start + self.sizes[number]])

    def signatures(self, width: int) -> Array:
        """Each word flips a bit, so two sets differ in at least as many words as bits."""
        signatures = np.zeros(len(self.sizes) * width, np.uint64)
        lanes = np.repeat(np.arange(len(self.sizes)) * width, self.sizes)
        lanes += (self.words >> 6).astype(np.int64) % width
        np.bitwise_xor.at(signatures, lanes, np.uint64(1) << (self.words & 63))
        return signatures.reshape(-1, width)


class Index:
    def __init__(self, sets: Sets) -> None:
        self._sets = sets
        self._width = int(np.clip(np.quantile(sets.sizes, 0.9) // 32, 2, 32))
        self._signatures = sets.signatures(self._width)

    def mark(self, probes: Sets, found: Array) -> None:
        """Set `found` for each probe that has a similar set here."""
        signatures = probes.signatures(self._width)
        sets, similarity = self._sets, probes.similarity
        for mine, theirs in self._sharing_a_word(probes, found):
            a, b = probes.owner[mine], sets.owner[theirs]
            total = probes.sizes[a] + sets.sizes[b]
            needed = total * (similarity / (1 + similarity)) - _SLACK
            kept = np.minimum(probes.remaining[mine], sets.remaining[theirs]) >= needed
            a, b, most_apart = a[kept], b[kept], (total - 2 * needed)[kept]
            apart = np.bitwise_count(signatures[a] ^ self._signatures[b]).sum(axis=1)
            for pair in np.unique((a * MOST_SETS + b)[apart <= most_apart]).tolist():
                probe, other = divmod(pair, MOST_SETS)
                found[probe] = found[probe] or _similarity(probes[probe], sets[other]) >= similarity

    def _sharing_a_word(self, probes: Sets, found: Array) -> Iterator[tuple[Array, Array]]:
        """A few partners at first, since a probe with many duplicates needs only one."""
        starts = np.searchsorted(self._sets.prefix, probes.prefix, "left")
        stops = np.searchsorted(self._sets.prefix, probes.prefix, "right")
        waiting, step = np.arange(len(starts)), 1
        while len(waiting := waiting[(starts < stops)[waiting] & ~found[probes.owner[waiting]]]):
            counts = np.minimum(stops[waiting] - starts[waiting], step)
            cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _PAIRS_AT_ONCE)) + 1
            for some, their_counts in zip(
                np.split(waiting, cuts), np.split(counts, cuts), strict=True
            ):
                which, offset = _ranges(their_counts)
                yield some[which], starts[some][which] + offset
            starts[waiting] += counts
            step *= 8


def _similarity(first: Array, second: Array) -> float:
    shared = len({*first.tolist()}.intersection(second.tolist()))
    return shared / (len(first) + len(second) - shared)


def _slots(words: Array) -> Array:
    return (words % _SLOTS).astype(np.int64)


def _ranges(lengths: Array) -> tuple[Array, Array]:
    """For [2, 3]: the owners [0, 0, 1, 1, 1] and the offsets [0, 1, 0, 1, 2]."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]
