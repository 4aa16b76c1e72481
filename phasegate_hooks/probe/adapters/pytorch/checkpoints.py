"""Saving and loading weights. A file holds each known state whose tensors are all in it."""

from __future__ import annotations

import time
from typing import Any

from ... import file_events, saving
from ...wrapping import Call, Watch
from . import predictions, routine, training
from .tensors import is_tensor, parts_of, torch


def saving_to(value: Any, file: Any) -> Watch | None:
    """`file` is a path, or a file that is open."""
    predictions.flush()
    path = file if file_events.absolute(file) else getattr(file, "name", None)
    if not file_events.absolute(path):
        return None
    tensors: list[Any] = []
    for way, part in parts_of(value):
        if isinstance(part, torch.nn.Module):
            tensors += (*part.parameters(), *part.buffers())
        elif is_tensor(part) and "exp_avg" not in str(way[-1:]):
            tensors.append(part)
    held = training.states_in(tensors, time.time_ns())
    return Watch(lambda _: saving.note_all_saved(held, path))


def saving_object(call: Call) -> Watch | None:
    return saving_to(call.argument(0, "obj", "tensors", "checkpoint"), _file(call))


def saving_module(call: Call) -> Watch | None:
    return saving_to(call.arguments[0], _file(call))


def pickling(call: Call) -> None:
    module = call.arguments[0]
    if saving.is_pickled_by_user(module):
        predictions.flush()
        layers = [*map(id, module.modules())][1:]
        for state in training.states_in([*module.parameters(), *module.buffers()], time.time_ns()):
            saving.note_pickled(state, type(module).__name__, layers)


def loading(call: Call) -> None:
    if file := file_events.absolute(call.argument(0, "f", "filename")):
        saving.note_loaded("", file)


def taking_weights(call: Call) -> Watch:
    predictions.flush()
    routine.end()
    module = call.arguments[0]

    def finish(result: Any) -> None:
        training.note_step()
        missing = {*getattr(result, "missing_keys", ())}
        # Tied weights are in a file under only one of their names.
        if len(missing) <= 1:
            training.forget(module)

    return Watch(finish)


def _file(call: Call) -> Any:
    return call.argument(1, "f", "filename", "filepath")
