"""The rows from which weights have learnt, and the states that they pass through."""

from __future__ import annotations

import hashlib
import time
import weakref
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import events, frames, keeping, states
from ...cells import Array
from .. import network_tasks
from . import stores
from .loose_rows import LooseRows
from .tensors import array_of, is_tensor, torch

_TOO_MANY_ROWS = "training on so many distinct rows without a DataLoader"


class Training:
    """Of the weights that began to learn together."""

    def __init__(self, start: str, parameters: set[int]) -> None:
        self.start = start
        """The state that they had, which an earlier command may have trained."""
        self.parameters = parameters
        self.site = frames.site()
        self.loss = ""
        self.ends_in_sigmoid = False
        self.trouble = ""
        """What it does that is not supported."""
        self.indexed: dict[stores.Store, Array] = {}
        self.loose = LooseRows()
        self.has_stepped = False
        self.noted_data_sets = 0
        """How many it had learnt from when its weights were last used or saved."""

    @property
    def size(self) -> int:
        """It grows whenever there are new rows."""
        return len(self.loose.pieces()) + sum(int(own.sum()) for own in self.indexed.values())

    def add_indexed(self, store: stores.Store, positions: Array | slice) -> None:
        if store not in self.indexed:
            self.indexed[store] = np.zeros(len(store.is_seen), bool)
        self.indexed[store][positions] = True


class Weights(NamedTuple):
    """Those of a model, or of several modules that are called in a row, as they are now."""

    state: str
    name: str
    trainings: list[Training]
    size: int


class _Known:
    steps = 0
    """Counts all that may have changed some weights."""
    trainings = states.ByIdentity()
    """By parameter, since a module may be wrapped, or be given a new head."""
    of_module = states.ByIdentity()
    owners = states.ByIdentity()
    """For a layer whose network was not seen to be called: its name and its count of parameters."""
    digests = states.ByIdentity()
    parts: dict[str, frozenset[str]] = {}  # noqa: RUF012
    """For each state that was learnt or used, the digests of its tensors."""
    learned: set[str] = set()  # noqa: RUF012
    models: dict[tuple[int, ...], list[Any]] = {}  # noqa: RUF012
    """Weak references to the modules of each model that was trained."""
    tables: dict[tuple[int, ...], tuple[int, dict[str, Any], network_tasks.Task]] = {}  # noqa: RUF012
    every: list[Training] = []  # noqa: RUF012


def note_owner(layer: Any, owner: Any) -> None:
    if isinstance(owner, torch.nn.Module):
        _Known.owners.set(layer, (_name(owner), len(_parameters([owner]))))


def note_step() -> None:
    _Known.steps += 1


def steps() -> int:
    return _Known.steps


def is_at_start() -> bool:
    """No weights have been learnt or loaded yet."""
    return not _Known.steps


def training_of(modules: Sequence[Any]) -> Training:
    """Asked before their first step, it notes where they start from."""
    known = _Known.of_module.get(modules[-1])
    outline = [*map(id, modules)], [*map(id, modules[-1]._modules.values())]
    if known and known[0] == outline:
        found: Training = known[1]
        return found
    parameters = _parameters(modules)
    training = (_Known.trainings.get(parameters[0]) or [None])[-1] if parameters else None
    # Its layers may have been seen one by one, before it was itself.
    if not training or training.parameters != {*map(id, parameters)}:
        note(start := weights_of(modules), time.time_ns())
        training = Training(start.state, {*map(id, parameters)})
        _Known.every.append(training)
        for parameter in parameters:
            _Known.trainings.set(parameter, [*(_Known.trainings.get(parameter) or ()), training])
    _Known.of_module.set(modules[-1], (outline, training))
    _Known.models[tuple(map(id, modules))] = [*map(weakref.ref, modules)]
    return training


def forget(module: Any) -> None:
    """It has been given other weights."""
    note_step()
    for parameter in module.parameters():
        _Known.trainings.set(parameter, None)
    _Known.of_module = states.ByIdentity()


def weights_of(modules: Sequence[Any], *, as_in_eval: bool = False) -> Weights:
    """The running statistics of batch normalisation count where the outputs go by them."""
    parameters = _parameters(modules)
    layers = (layer for module in modules for layer in torch.nn.Module.modules(module))
    norms = [own for own in layers if "running_mean" in own._buffers]
    means = [own.running_mean for own in norms if as_in_eval or not own.training]
    parts = frozenset([*map(_digest_now, parameters), *map(_digest, filter(is_tensor, means))])
    state = hashlib.sha1(" ".join(sorted(parts)).encode()).hexdigest()[:20]
    _Known.parts[state] = parts
    every = (own for parameter in parameters for own in _Known.trainings.get(parameter) or ())
    trainings = [own for own in dict.fromkeys(every) if own.indexed or own.loose or own.trouble]
    size = sum(int(part.partition(".")[0] or 0) for part in parts)
    owner = _Known.owners.get(modules[-1])
    name = owner[0] if owner and owner[1] == len(parameters) else "+".join(map(_name, modules))
    return Weights(state, name, trainings, size)


def note(weights: Weights, at: int, *, is_unused: bool = False) -> network_tasks.Task:
    """Says once what the state has learnt from, and gives the task as far as that tells it."""
    if not weights.trainings:
        network_tasks.describe(weights.state, weights.name, network_tasks.Task())
        return _tasks.get(weights.state, network_tasks.Task())
    facts, task = _tables(weights, at)
    network_tasks.describe(weights.state, weights.name, task, weights.size)
    for training in weights.trainings:
        training.noted_data_sets = len(training.indexed)
    if weights.state not in _Known.learned:
        _Known.learned.add(weights.state)
        _tasks[weights.state] = task
        first, last = weights.trainings[0], weights.trainings[-1]
        own: dict[str, Any] = {
            "name": weights.name,
            "role": "weighs",
            "settings": {weights.name: ""},
        }
        own |= {"model": weights.state, "continues": first.start, "is_unused": is_unused}
        events.note_as_of(at, last.site, "learned", is_checkpoint=True, **own, **facts)
    return task


def states_in(tensors: Iterable[Any], at: int) -> list[str]:
    """Of the models whose weights are all among these."""
    parts = {*map(_digest, tensors)}
    for modules in _live_models():
        for weights in (weights_of(modules), weights_of(modules, as_in_eval=True)):
            if weights.trainings and _Known.parts[weights.state] <= parts:
                note(weights, at)
    known = [state for state in _Known.parts if state in _Known.learned]
    return [state for state in known if _Known.parts[state] <= parts]


def note_unused() -> None:
    """A loop that was meant to test, but takes the optimizer's step, shows in no other way."""
    if any(0 < own.noted_data_sets < len(own.indexed) for own in _Known.every):
        for modules in _live_models():
            note(weights_of(modules), time.time_ns(), is_unused=True)


def _live_models() -> list[list[Any]]:
    models = ([reference() for reference in own] for own in _Known.models.values())
    return [modules for modules in models if all(module is not None for module in modules)]


_tasks: dict[str, network_tasks.Task] = {}


def _tables(weights: Weights, at: int) -> tuple[dict[str, Any], network_tasks.Task]:
    """They are the same from one epoch to the next."""
    key, size = tuple(map(id, weights.trainings)), sum(own.size for own in weights.trainings)
    if key not in _Known.tables or _Known.tables[key][0] != size:
        _Known.tables[key] = size, *_new_tables(weights.trainings, at)
    _, facts, task = _Known.tables[key]
    trouble = next((own.trouble for own in weights.trainings if own.trouble), task.trouble)
    return facts, task._replace(trouble=trouble)


def _new_tables(trainings: list[Training], at: int) -> tuple[dict[str, Any], network_tasks.Task]:
    masks: dict[stores.Store, Array] = {}
    for store, mask in (pair for own in trainings for pair in own.indexed.items()):
        masks[store] = masks.get(store, False) | (mask & store.is_seen)
    indexed = [(store, np.flatnonzero(mask)) for store, mask in masks.items() if mask.any()]
    loose = [pair for own in trainings for pair in own.loose.pieces()]
    if any(own.loose.are_too_many for own in trainings):
        return {}, network_tasks.Task(trouble=_TOO_MANY_ROWS)
    if bool(indexed) == bool(loose) or len({rows.shape[1] for rows, _ in loose}) > 1:
        return {}, network_tasks.Task(trouble=network_tasks.UNKNOWN_ROWS)
    given = [store.labels(own) for store, own in indexed] + [labels for _, labels in loose]
    loss = trainings[-1].loss
    # People also give probabilities to the loss for logits, and then cut them at 0.5.
    if loss == network_tasks.OF_MARGINS and trainings[-1].ends_in_sigmoid:
        loss = network_tasks.OF_PROBABILITIES
    task, labels = network_tasks.of_training(given, loss)
    if loose:
        return events.training(np.concatenate([rows for rows, _ in loose]), labels), task
    if (rows := stores.keep(indexed)) is None:
        return {}, network_tasks.Task(trouble=network_tasks.UNKNOWN_ROWS)
    facts = {"rows": rows, "labels": keeping.keep_output(labels)}
    events.note_as_of(at - 1, trainings[-1].site, "labelled", **stores.naming(indexed), **facts)
    return facts, task


def _parameters(modules: Sequence[Any]) -> list[Any]:
    return [own for module in modules for own in torch.nn.Module.parameters(module)]


def _digest_now(parameter: Any) -> str:
    """An edit through `.data` leaves the version as it was, but hardly the first values."""
    if isinstance(parameter, torch.nn.parameter.UninitializedParameter):
        return ""
    first = parameter.detach().reshape(-1)[:4].tolist()
    outline = _Known.steps if parameter.requires_grad else 0, parameter._version, first
    known = _Known.digests.get(parameter)
    if not known or known[0] != outline:
        _Known.digests.set(parameter, known := (outline, _digest(parameter)))
    return str(known[1])


def _digest(tensor: Any) -> str:
    if tensor.is_quantized or tensor.is_meta or tensor.layout is not torch.strided:
        return ""
    values = array_of(tensor).reshape(-1).view(np.uint8)
    return f"{len(values)}.{zlib.crc32(values.data)}"


def _name(module: Any) -> str:
    inner = module._modules.get("_orig_mod")
    if isinstance(module, torch.nn.DataParallel):
        inner = module.module
    return type(module).__name__ if inner is None else _name(inner)
