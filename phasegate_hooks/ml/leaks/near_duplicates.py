"""Feeds the texts of splits to the similarity join, a block at a time."""

import pickle
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from phasegate_hooks.ml.leaks.comparisons import Pair, Side
from phasegate_hooks.ml.stats import jaccard, phrases
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.words import words_of

_BLOCK_BYTES = 2**23
_SAMPLE_BYTES = 2**21
_PHRASE = 5
_FEWEST_SHARING, _SHARING = 10, 0.02
"""A phrase is a template's if more than so many texts have it, and more than this share."""


class Texts:
    """The texts of a column, less the wording that many of them share."""

    def __init__(self, pair: Pair, column: str, similarity: float) -> None:
        self._pair, self._column, self._similarity = pair, column, similarity
        self._engine = pair.later.extract.table.engine
        samples = [self._sample(side) for side in (pair.later, *pair.earlier)]
        self._rarity = jaccard.rarity(samples[0])
        self._template = np.unique(np.concatenate([*map(_template, samples)]))
        self.has_template = bool(len(self._template))

    def near_duplicates(self) -> Array:
        """Which of the later rows have one among the earlier."""
        engine, later = self._engine, self._pair.later
        # On disk, so that memory holds two blocks however long the splits are.
        stored = [(start, _stored(engine.new_path(), it)) for start, it in self._blocks(later)]
        found = np.zeros(later.extract.table.size, bool)
        for side in self._pair.earlier:
            table = side.extract.table
            for done, block in self._blocks(side):
                engine.show(f"near-duplicates: {done / table.size:.0%} of {table.shown}")
                index = jaccard.Index(block)
                for start, path in stored:
                    probes = pickle.loads(path.read_bytes())
                    index.mark(probes, found[start : start + len(probes.sizes)])
        return found

    def _sample(self, side: Side) -> Array:
        """Of different texts, since copies of one make no template."""
        (size,) = self._engine.one(side.select(f"coalesce(sum(strlen({self._column})), 0)"))
        is_drawn = f"hash({self._column}) % {1 + size // _SAMPLE_BYTES} = 0"
        texts = f"""{side.select(f"min(rowid) AS n, {self._column} AS text")} AND {is_drawn}
            GROUP BY text ORDER BY n LIMIT {jaccard.MOST_SETS}"""
        return self._words(f"SELECT row_number() OVER (ORDER BY n) - 1 AS n, text FROM ({texts})")

    def _blocks(self, side: Side) -> Iterator[tuple[int, jaccard.Sets]]:
        lengths = f"if({side.condition}, coalesce(strlen({self._column}), 0), 0)"
        ends, start = np.cumsum(side.extract.array(lengths)), 0
        while start < len(ends):
            full = int(np.searchsorted(ends, ends[start] + _BLOCK_BYTES, "right"))
            stop = min(full, start + jaccard.MOST_SETS)
            texts = side.select(f"rowid - {start} AS n, {self._column} AS text")
            words = self._own(self._words(f"{texts} AND rowid >= {start} AND rowid < {stop}"))
            yield start, jaccard.Sets(words, stop - start, self._rarity, self._similarity)
            start = stop

    def _words(self, texts: str) -> Array:
        hashes = f"hash(unnest({words_of('text')})) >> {64 - jaccard.HASH_BITS}"
        packed = f"n::UBIGINT * {2**jaccard.WORD_BITS}::UBIGINT + ({hashes})"
        return self._engine.array(f"SELECT {packed} FROM ({texts})")

    def _own(self, words: Array) -> Array:
        if not self.has_template:
            return words
        owners, starts, hashes = _phrases(words)
        is_own = ~phrases.covered(
            len(words), starts[phrases.is_among(hashes, self._template)], _PHRASE
        )
        # A text that has nothing but shared wording is compared as it is.
        has_own = np.bincount(owners, is_own) > 0
        return np.asarray(words[is_own | ~has_own[owners]])


def _template(words: Array) -> Array:
    owners, starts, hashes = _phrases(words)
    most = max(_FEWEST_SHARING, int(_SHARING * owners.max(initial=0)))
    return phrases.shared(hashes, owners[starts], most)


def _phrases(words: Array) -> tuple[Array, Array, Array]:
    owners = (words >> jaccard.WORD_BITS).astype(np.int32)
    return owners, *phrases.phrases(words & (2**jaccard.HASH_BITS - 1), owners, _PHRASE)


def _stored(path: Path, block: jaccard.Sets) -> Path:
    path.write_bytes(pickle.dumps(block))
    return path
