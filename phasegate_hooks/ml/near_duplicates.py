"""Feeds the texts of splits to the similarity join, a block at a time."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.ml.stats import jaccard
from phasegate_hooks.ml.tables.table import Extract

_BLOCK_BYTES = 2**23


def find(earlier: list[Extract], later: Extract, column: str, similarity: float) -> NDArray[Any]:
    """Which rows of the later split have a near-duplicate in an earlier one."""
    engine = later.table.engine
    step = 1 + later.one(f"sum(strlen({column}))")[0] // (_BLOCK_BYTES // 4)
    rarity = jaccard.rarity(_words(later, column, f"rowid % {step} = 0"))
    # On disk, so that memory holds two blocks however long the splits are.
    stored = [
        (start, _stored(engine.new_path(), block))
        for start, block in _blocks(later, column, rarity, similarity)
    ]
    found = np.zeros(later.table.size, bool)
    for extract in earlier:
        for done, block in _blocks(extract, column, rarity, similarity):
            engine.show(
                f"near-duplicates: {done / extract.table.size:.0%} of {extract.table.shown}"
            )
            index = jaccard.Index(block)
            for start, path in stored:
                probes = pickle.loads(path.read_bytes())
                index.mark(probes, found[start : start + len(probes.sizes)])
    return found


def _blocks(
    extract: Extract, column: str, rarity: NDArray[Any], similarity: float
) -> Iterator[tuple[int, jaccard.Sets]]:
    ends = np.cumsum(extract.array(f"coalesce(strlen({column}), 0)"))
    start = 0
    while start < len(ends):
        full = int(np.searchsorted(ends, ends[start] + _BLOCK_BYTES, "right"))
        stop = min(full, start + jaccard.MOST_SETS)
        words = _words(extract, column, f"rowid >= {start} AND rowid < {stop}", start)
        yield start, jaccard.Sets(words, stop - start, rarity, similarity)
        start = stop


def _words(extract: Extract, column: str, condition: str, start: int = 0) -> NDArray[Any]:
    words = rf"unnest(regexp_extract_all(lower({column}), '[\pL\pN_]+'))"
    number = f"((rowid - {start}) % {jaccard.MOST_SETS})::UBIGINT"
    packed = (
        f"{number} * {2**jaccard.WORD_BITS}::UBIGINT + (hash({words}) >> {64 - jaccard.HASH_BITS})"
    )
    return extract.table.engine.array(f"SELECT {packed} FROM {extract.name} WHERE {condition}")


def _stored(path: Path, block: jaccard.Sets) -> Path:
    path.write_bytes(pickle.dumps(block))
    return path
