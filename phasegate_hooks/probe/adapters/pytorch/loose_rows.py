"""Training rows that come from no loader. They are known by their values, and each is kept once."""

from __future__ import annotations

from itertools import groupby
from typing import Any, NamedTuple

from ... import cells
from ...cells import Array
from .tensors import array_of, torch

# Noise on such rows makes ever new ones.
_MOST_BYTES = 400_000_000
# Small batches are looked at together, which is quicker, and spares a GPU a copy in each step.
_BYTES_AT_ONCE = 2_000_000


class _Batch(NamedTuple):
    rows: Any
    labels: Any

    @property
    def form(self) -> tuple[Any, ...]:
        return tuple(None if own is None else (own.shape[1:], own.dtype) for own in self)


class LooseRows:
    def __init__(self) -> None:
        self.are_too_many = False
        self._kept: list[tuple[Array, Array | None]] = []
        self._hashes: set[int] = set()
        self._waiting: list[_Batch] = []
        self._kept_bytes = self._waiting_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._kept or self._waiting)

    def add(self, rows: Any, labels: Any) -> None:
        """The script may fill the same tensors again, so they are copied."""
        if self.are_too_many:
            return
        rows = rows.detach() if rows.layout is torch.strided else rows.detach().to_dense()
        self._waiting_bytes += rows.nbytes
        if self._waiting_bytes < _BYTES_AT_ONCE:
            self._waiting.append(_Batch(rows.clone(), None if labels is None else labels.clone()))
        else:
            self._waiting.append(_Batch(rows, labels))
            self.pieces()

    def pieces(self) -> list[tuple[Array, Array | None]]:
        """Each is a matrix of rows, with their labels if a loss was seen to get those."""
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        for _, alike in groupby(waiting, lambda batch: batch.form):
            self._keep_new([*alike])
        return self._kept

    def _keep_new(self, batches: list[_Batch]) -> None:
        matrix, labels = _matrix([batch.rows for batch in batches]), None
        hashes = cells.dense_hashes(matrix, cells.weights(matrix.shape[1]))
        if batches[0].labels is not None:
            labels = _matrix([batch.labels for batch in batches])
            hashes += cells.bits(labels[:, 0])
        if self._hashes.issuperset(hashes.tolist()):
            return
        # Equal rows in one batch are several rows. In two batches, they may be one.
        is_new: list[bool] = []
        for batch in batches:
            own = hashes[len(is_new) : len(is_new) + len(batch.rows)].tolist()
            is_new += [one not in self._hashes for one in own]
            self._hashes.update(own)
        self.are_too_many = self._kept_bytes > _MOST_BYTES
        self._kept.append((matrix[is_new], None if labels is None else labels[is_new]))
        self._kept_bytes += self._kept[-1][0].nbytes


def _matrix(tensors: list[Any]) -> Array:
    whole = array_of(torch.cat(tensors) if len(tensors) > 1 else tensors[0])
    return whole.reshape(len(whole), -1)
