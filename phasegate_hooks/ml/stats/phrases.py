"""Runs of words, in texts that are given as a hash and an owner for each word, in order."""

import numpy as np

from phasegate_hooks.ml.stats.metrics import Array

_MULTIPLIER = 0xD6E8FEB86659FD93


def phrases(words: Array, owners: Array, length: int) -> tuple[Array, Array]:
    """Where each run of so many words starts, and its hash."""
    hashes = hashed(words, length)
    starts = np.flatnonzero(owners[: len(hashes)] == owners[length - 1 :])
    return starts, hashes[starts]


def hashed(words: Array, length: int) -> Array:
    """The run that starts at each word, whoever owns it. Each step joins two shorter runs."""
    hashes, done = words, 1
    while done < length:
        step = min(done, length - done)
        longer = hashes[:-step] * np.uint64(pow(_MULTIPLIER, step, 2**64))
        longer += hashes[step:]
        hashes, done = longer, done + step
    return hashes


def shared(hashes: Array, owners: Array, most: int) -> Array:
    """The phrases that more than so many owners have, sorted."""
    order = np.lexsort((owners, hashes))
    hashes, owners = hashes[order], owners[order]
    is_first = np.append(True, (hashes[1:] != hashes[:-1]) | (owners[1:] != owners[:-1]))
    distinct, counts = np.unique(hashes[is_first[: len(hashes)]], return_counts=True)
    return np.asarray(distinct[counts > most])


def is_among(hashes: Array, known: Array) -> Array:
    """`known` is sorted."""
    if not len(known):
        return np.zeros(len(hashes), bool)
    return np.asarray(known[np.searchsorted(known[:-1], hashes)] == hashes)


def covered(size: int, starts: Array, length: int) -> Array:
    """Which of so many words lie in the phrases that start there."""
    mask = np.zeros(size, bool)
    for offset in range(length):
        mask[starts + offset] = True
    return mask
