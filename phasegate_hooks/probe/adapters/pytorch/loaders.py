"""Which rows a loader hands out, and which of its batches a model is given."""

from __future__ import annotations

import weakref
from collections import deque
from functools import cached_property, wraps
from typing import Any, NamedTuple

import numpy as np

from ... import events, frames, log, states
from ...cells import Array
from ...wrapping import Watch, is_in_adapted_call, wrap
from . import stores
from .tensors import copy_of, is_tensor, parts_of, torch

# A loader may be read ahead, and two may be read in turn.
_LATEST = 4
_WEIGHTED_CELLS = 256
# A GPU adds in another order, and so rounds in another way.
_ROUNDING = 1e-5


class Sweep:
    """One pass over a loader."""

    def __init__(self, iterator: Any) -> None:
        self.asked: deque[Any] = deque()
        """Workers are asked for several batches before the first is handed out."""
        self.waiting: list[Batch] = []
        """Those that were handed out, and that no model has had yet."""
        self._iterator = weakref.ref(iterator)
        self.is_over = False
        self.site = frames.site()
        data_set, batches = iterator._dataset, iterator._index_sampler
        self.is_stream = isinstance(data_set, torch.utils.data.IterableDataset)
        self.is_stream |= not getattr(iterator, "_in_order", True)
        is_indexed = iterator._auto_collation and not self.is_stream
        self.store = stores.store_of(data_set) if is_indexed else None
        self.trains: set[int] = _trained_by.get(batches) or set()
        """The ids of the modules that its loader has trained."""
        _trained_by.set(batches, self.trains)
        sampler = getattr(batches, "sampler", None)
        self.is_shared = isinstance(sampler, torch.utils.data.DistributedSampler)
        self.count = self.store.count if self.store else 0
        """Of the rows that a whole pass is meant to reach."""
        if not self.is_shared:
            has_length = self.store and hasattr(sampler, "__len__")
            self.count = min(self.count, len(sampler)) if has_length else 0  # type: ignore[arg-type]

    @property
    def is_open(self) -> bool:
        return not self.is_over and self._iterator() is not None


class Batch:
    def __init__(self, sweep: Sweep, asked: Any) -> None:
        self.sweep, self.count, self._asked = sweep, len(asked), asked
        self.tensors: list[Any] = []
        """Only until a model gets them, or the next batch comes."""
        self.sums: list[Array] = []
        """Of each row, in each of its tensors. They show the batch after a move or a sort."""
        self.has_other_labels = False
        """Than the same rows had before, as when a `collate_fn` sorts them."""

    @cached_property
    def positions(self) -> Array:
        return np.fromiter(self._asked, np.int64, self.count)

    def is_among(self, inputs: list[Any]) -> bool:
        return any(tensor is own for tensor in inputs for own in self.tensors)

    def keep_only_sums(self) -> None:
        for tensor in self.tensors:
            if tensor.is_floating_point() and _Script.precision:
                tensor = tensor.to(_Script.precision)
            self.sums += _sums(tensor, self.count)[:1]
        self.tensors = []


class Given(NamedTuple):
    batch: Batch
    positions: Array
    """In the order in which the model got the rows."""
    is_sure: bool = True
    is_order_assumed: bool = False
    """The script changed the rows beyond recognition."""


class _Script:
    precision: Any = None
    """That of the last input, if it was a half precision, in which a batch has other sums."""


_sweeps, _trained_by = states.ByIdentity(), states.ByIdentity()
_weights = np.sin(np.arange(1, 1 + _WEIGHTED_CELLS))
_latest: deque[Batch] = deque(maxlen=_LATEST)


def patch(at_end: Any) -> None:
    kind = torch.utils.data.dataloader._BaseDataLoaderIter
    reset, next_index, next_batch = kind._reset, kind._next_index, kind.__next__

    @wraps(reset)
    def resetting(iterator: Any, *arguments: Any, **keywords: Any) -> Any:
        _sweeps.set(iterator, None)
        return reset(iterator, *arguments, **keywords)

    @wraps(next_index)
    def asking(iterator: Any) -> Any:
        positions = next_index(iterator)
        log.guarded(_note_asked, iterator, positions)
        return positions

    @wraps(next_batch)
    def handing_out(iterator: Any) -> Any:
        try:
            batch = next_batch(iterator)
        except StopIteration:
            if sweep := _sweeps.get(iterator):
                sweep.is_over = True
                log.guarded(_let_go)
                if not sweep.waiting:
                    log.guarded(at_end)
            raise
        log.guarded(_note_batch, iterator, batch)
        return batch

    kind._reset, kind._next_index, kind.__next__ = resetting, asking, handing_out
    wrap(torch.utils.data.dataset, "random_split", lambda _: Watch(_note_split))
    torch.utils.data.random_split = torch.utils.data.dataset.random_split


def batch_for(inputs: list[Any], count: int, module: Any) -> Given | None:
    """The batch from which a model got so many rows. None if it had them from no loader."""
    if _latest and (last := _latest[-1]).count == count and last.is_among(inputs):
        last.tensors = []
        return Given(last, last.positions)
    halves = (own.dtype for own in inputs if own.dtype in (torch.bfloat16, torch.float16))
    _Script.precision = next(halves, None)
    _let_go()
    alike = [batch for batch in reversed(_latest) if batch.count == count]
    known = [batch for batch in alike if batch.sums]
    is_training = alike and id(module) in alike[0].sweep.trains and torch.is_grad_enabled()
    if known and not is_training:
        sums = [own for tensor in inputs for own in _sums(tensor, count)]
        # A tensor of ones, such as a mask, is in every batch.
        for own in sorted(sums, key=lambda own: -len(np.unique(own[0])))[:1]:
            waiting = [batch for batch in reversed(known) if batch in batch.sweep.waiting]
            for batch in (*waiting, *known):
                if (order := _order(own, batch)) is not None:
                    return Given(batch, batch.positions[order])
    for batch in alike:
        sweep = batch.sweep
        if sweep.is_open or batch in sweep.waiting:
            return Given(batch, batch.positions, len(sweep.waiting) < 2, count > 1)
    return None


def is_latest(batch: Batch) -> bool:
    """And no other loader is being read beside its own."""
    return _latest[-1] is batch and _latest[0].sweep is batch.sweep


def passed_over() -> list[Sweep]:
    """Those that are being read beside another, with no model seen to get their batches."""
    return [own.sweep for own in _latest if len(own.sweep.waiting) > 1 and own.sweep.is_open]


def open_stream() -> Sweep | None:
    sweep = _latest[-1].sweep if _latest else None
    return sweep if sweep and sweep.is_stream and sweep.is_open else None


def _note_split(subsets: list[Any]) -> None:
    """Only the positions, since the rows are not seen before a loader hands them out."""
    parts = [np.array(subset.indices, np.int64) for subset in subsets]
    if len(parts) > 1:
        events.split("holdout", [], sum(map(len, parts)), parts)


def _let_go() -> None:
    if _latest and _latest[-1].tensors:
        _latest[-1].keep_only_sums()


def _note_asked(iterator: Any, positions: Any) -> None:
    if not (sweep := _sweeps.get(iterator)):
        if is_in_adapted_call():
            return
        _sweeps.set(iterator, sweep := Sweep(iterator))
    sweep.asked.append(positions if sweep.store else None)


def _note_batch(iterator: Any, given: Any) -> None:
    sweep = _sweeps.get(iterator)
    if not sweep or not sweep.asked:
        return
    asked, store = sweep.asked.popleft(), sweep.store
    is_numbered = store and (is_tensor(asked) or not isinstance(asked[0], (list, tuple, str)))
    _let_go()
    _latest.append(batch := Batch(sweep, asked if is_numbered else []))
    if not is_numbered:
        return
    sweep.waiting.append(batch)
    is_new = not (store.is_whole or store.is_seen[batch.positions].all())
    if sweep.trains and not is_new:
        return
    parts = _rows_in(given, batch.count)
    if is_new and parts:
        store.add(batch.positions, parts)
    if not sweep.trains:
        batch.tensors = [part for part in parts.values() if is_tensor(part)]
        before, now = store.labels(batch.positions), parts.get(store.label_slot)
        if before is not None and now is not None:
            batch.has_other_labels = before.tobytes() != copy_of(now).tobytes()


def _rows_in(batch: Any, count: int) -> dict[stores.Slot, Any]:
    """Its parts that have one entry for each row."""
    if type(batch) is list and all(is_tensor(own) and own.shape[:1] == (count,) for own in batch):
        return {(number,): part for number, part in enumerate(batch)}
    found = {}
    for slot, part in parts_of(batch):
        if is_tensor(part) and part.ndim > 1 and len(part) != count == part.shape[1]:
            part = part.transpose(0, 1)
        is_sized = part.ndim and part.numel() if is_tensor(part) else type(part) in (list, tuple)
        if is_sized and len(part) == count:
            found[slot] = part
    return found


def _sums(tensor: Any, count: int) -> list[Array]:
    """For each axis that may be the rows', since a sequence model may have them second.

    Each row has two. The first is weighted, which tells rows of zeros and ones apart. The plain
    one also stays the same when an image is flipped.
    """
    if tensor.layout is not torch.strided:
        return []
    found = []
    for axis in (axis for axis, length in enumerate(tensor.shape[:2]) if length == count):
        rows = tensor.detach().transpose(0, axis).reshape(count, -1)
        plain = copy_of(rows.sum(1, dtype=torch.float32))
        first = copy_of(rows[:, :_WEIGHTED_CELLS].float())
        with np.errstate(all="ignore"):
            found.append(np.array([plain + (first * _weights[: first.shape[1]]).sum(1), plain]))
    return found


def _order(sums: Array, batch: Batch) -> Array | None:
    for own, given in (pair for both in batch.sums for pair in zip(both, sums)):
        slack = _ROUNDING * np.abs(own[np.isfinite(own)]).max(initial=0)
        if own.tobytes() == given.tobytes() or np.allclose(own, given, rtol=0, atol=slack):
            return np.arange(len(own))
        ours, theirs = np.argsort(own, kind="stable"), np.argsort(given, kind="stable")
        if np.allclose(own[ours], given[theirs], rtol=0, atol=slack):
            found: Array = ours[np.argsort(theirs)]
            return found
    return None
