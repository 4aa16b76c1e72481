"""Keras 3, on PyTorch or TensorFlow: `fit`, `evaluate` and `predict` on arrays, and its files."""

from __future__ import annotations

import contextlib
import hashlib
import re
import sys
import zlib
from types import ModuleType
from typing import Any

import numpy as np

from .. import chance, containers, events, keeping, saving
from ..cells import Array
from ..wrapping import Call, Watch, thread, wrap
from . import network_tasks
from .network_tasks import Task

TESTED = {"keras": ("3.16", "3.16"), "tensorflow": ("2.22", "2.22")}
_OTHER_INPUTS = "giving Keras a data set, a generator or several inputs in place of one array"
_ROWS_AT_ONCE = 256
_METRICS = {"accuracy": "accuracy", "acc": "accuracy", "mae": "mae", "mean_absolute_error": "mae"}
_METRICS |= {f"{kind}_accuracy": "accuracy" for kind in ("binary", "categorical")}
_METRICS |= {"sparse_categorical_accuracy": "accuracy"}

_tasks: dict[str, Task] = {}
"""Of each state that was learnt here."""


def patch(module: ModuleType) -> None:
    if module.__name__ == "keras.src.saving.saving_api":
        for name in ("save_model", "save_weights"):
            wrap(module, name, _saving)
        wrap(module, "load_model", lambda call: _loading(call.argument(0, "filepath")))
        wrap(module, "load_weights", lambda call: _loading(call.argument(1, "filepath")))
        return
    handlers = {"fit": _fitting, "evaluate": _evaluating}
    handlers |= {"predict": _predicting, "predict_on_batch": _predicting}
    for name, kind in [*vars(module).items()]:
        if name.endswith("Trainer") and kind.__module__ == module.__name__:
            for method, handler in handlers.items():
                wrap(kind, method, handler)


class _Fit:
    def __init__(self, model: Any, given: dict[str, Any]) -> None:
        self.model, self.callbacks = model, [*(given.get("callbacks") or ())]
        self.start = _state_of(model) if model.built else None
        self.held_out: tuple[Any, Any] | None = None
        self.facts: dict[str, Any] = {}
        rows: Any = given.get("x")
        labels, validation = given.get("y"), given.get("validation_data")
        if not (_is_array(rows) and _is_array(labels)):
            self.task = Task(trouble=_OTHER_INPUTS)
            return
        self.task, labels = network_tasks.of_training([_matrix(labels)], _loss_of(model))
        if validation is not None:
            is_pair = type(validation) in (tuple, list) and all(map(_is_array, validation[:2]))
            self.held_out = tuple(validation[:2]) if is_pair else (None, None)
        elif (share := given.get("validation_split")) and labels is not None:
            # Keras holds out the last rows.
            count, every = int(len(labels) * (1 - share)), np.arange(len(labels))
            keys = [keeping.keep(rows, whole_of=rows), keeping.keep(labels)]
            events.split("holdout", keys, len(labels), [every[:count], every[count:]])
            self.held_out = getattr(rows, "iloc", rows)[count:], labels[count:]
            rows, labels = getattr(rows, "iloc", rows)[:count], labels[:count]
        self.facts = events.training(_flat(rows), labels)

    def note(self, is_saved: bool = False) -> None:
        """Says what the model's present state has learnt from."""
        state, name = _state_of(self.model, self.task), type(self.model).__name__
        if state in _tasks:
            return
        _tasks[state] = self.task
        facts = {"model": state, "name": name, "role": "weighs", "settings": {name: ""}}
        facts |= {"continues": self.start} if self.start else {}
        is_chosen = self.held_out and any(_chooses(own, is_saved) for own in self.callbacks)
        stops_on = [keeping.keep(_flat(self.held_out[0]))] if self.held_out and is_chosen else []
        events.note("learned", is_checkpoint=True, stops_on=stops_on, **facts, **self.facts)
        if self.task.trouble:
            events.note("unsupported", what=self.task.trouble, model=state)


def _fitting(call: Call) -> Watch | None:
    chance.checkpoint("fit")
    fit = _Fit(call.arguments[0], call.by_name())
    if fit.task.trouble:
        events.foresee_unsupported(fit.task.trouble)

    def finish(history: Any) -> None:
        fit.note()
        if fit.held_out and fit.held_out[0] is not None and not fit.task.trouble:
            _ask(fit.model, *fit.held_out, figures={})

    return Watch(finish, {"fit": fit})


def _chooses(callback: Any, is_saved: bool) -> bool:
    """Did the validation rows decide when to stop, how fast to learn, or what to keep?"""
    own = getattr(callback, "__dict__", {})
    if not str(own.get("monitor")).startswith("val_"):
        return False
    if "save_best_only" in own:
        return bool(is_saved and own["save_best_only"])
    return bool(own.get("restore_best_weights") or own.get("stopped_epoch", True))


def _evaluating(call: Call) -> Watch | None:
    if "fit" in thread.context:
        return None
    model, given = call.arguments[0], call.by_name()

    def finish(_: Any) -> None:
        is_weighted = given.get("sample_weight") is not None
        _ask(model, given.get("x"), given.get("y"), model.get_metrics_result(), is_weighted)

    return Watch(finish)


def _predicting(call: Call) -> Watch:
    model, rows = call.arguments[0], call.argument(1, "x")
    if fit := thread.context.get("fit"):
        fit.note()

    def finish(made: Any) -> None:
        _note_predicted(model, rows, made)

    return Watch(finish)


def _ask(model: Any, rows: Any, labels: Any, figures: Any, is_weighted: bool = False) -> None:
    """Keras hands out only figures. Its own `predict` would draw a random number."""
    made = _outputs(model, np.asarray(rows)) if _is_array(rows) and _is_array(labels) else None
    key = _note_predicted(model, rows if made is not None else None, made)
    if not key or made is None:
        return
    task = _tasks.get(_state_of(model), Task())
    truth = keeping.keep_output(network_tasks.held_out_labels(_matrix(labels), task))
    events.note("labelled", rows=key, labels=truth, is_named=False)
    values = _matrix(made)
    for name in _METRICS.keys() & figures.keys() if truth else ():
        scored, kind = values[:, 0], network_tasks.REGRESSION
        if _METRICS[name] == "accuracy":
            scored = values.argmax(axis=1) if values.shape[1] > 1 else (scored > 0.5).astype(int)
            kind = network_tasks.CLASSIFICATION
        if task.name in ("", kind):
            facts = {"metric": _METRICS[name], "value": float(figures[name]), "task": kind}
            sides = [truth, keeping.keep_output(scored)]
            events.note("scored", name="evaluate", sides=sides, is_weighted=is_weighted, **facts)


def _outputs(model: Any, rows: Array) -> Any:
    """A layer that draws even now moves its seed on, which is put back."""
    keras = sys.modules["keras"]
    is_torch = keras.backend.backend() == "torch"
    seeds = [(own, own.numpy().copy()) for own in model.variables if "seed_generator" in own.path]
    rows = rows.astype(keras.backend.floatx()) if rows.dtype.kind in "fO" else rows
    with sys.modules["torch"].no_grad() if is_torch else contextlib.nullcontext():
        starts = range(0, len(rows), _ROWS_AT_ONCE)
        batches = (keras.ops.convert_to_tensor(rows[n : n + _ROWS_AT_ONCE].copy()) for n in starts)
        made = [model(batch, training=False) for batch in batches]
    for variable, value in seeds:
        variable.assign(value)
    if not all(map(keras.ops.is_tensor, made)):
        return made
    return np.concatenate([*map(keras.ops.convert_to_numpy, made)])


def _note_predicted(model: Any, rows: Any, made: Any) -> str | None:
    """Gives the key of the rows."""
    state = _state_of(model)
    task = _tasks.get(state) or Task(loss=_loss_of(model))
    is_flat = isinstance(made, np.ndarray) and made.size == len(made) * max(made.shape[1:] or (1,))
    outputs = network_tasks.outputs_of(_matrix(made), task) if is_flat else None
    if not (outputs and _is_array(rows)):
        what = network_tasks.trouble_with(getattr(made, "shape", ())) or network_tasks.OTHER_OUTPUTS
        what = what if _is_array(rows) else _OTHER_INPUTS
        events.note("unsupported", what=what, model=state)
        return None
    key = events.inputs(_flat(rows))
    for output, values in outputs.items():
        made = keeping.keep_output(values)
        events.note("predicted", model=state, rows=key, output=output, made=made)
    return key


def _saving(call: Call) -> Watch:
    model, file = call.argument(0, "model"), call.argument(1, "filepath")
    if (fit := thread.context.get("fit")) and fit.model is model:
        fit.note(is_saved=True)
    state = _state_of(model)
    return Watch(lambda _: saving.note_all_saved([state] if state in _tasks else [], file))


def _loading(file: Any) -> Watch:
    return Watch(lambda _: saving.note_loaded("", file))


def _state_of(model: Any, task: Task | None = None) -> str:
    sums = [zlib.crc32(np.ascontiguousarray(own).tobytes()) for own in model.get_weights()]
    state = hashlib.sha1(repr(sums).encode()).hexdigest()[:20]
    return network_tasks.describe(state, type(model).__name__, task or Task())


def _loss_of(model: Any) -> str:
    """By the name of its like in `network_tasks`."""
    loss = getattr(model, "loss", None)
    name = loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
    if re.search("(?i)binary.*crossentropy|bce", name):
        is_margin = getattr(loss, "from_logits", False)
        return network_tasks.OF_MARGINS if is_margin else "binary_cross_entropy"
    if re.search("(?i)crossentropy", name):
        return "cross_entropy"
    return "mse_loss" if re.search("(?i)^m[sa]e$|mean_?(squared|absolute)|huber", name) else ""


def _is_array(value: Any) -> bool:
    is_known = isinstance(value, np.ndarray) or containers.library_of(value) in containers.READERS
    return is_known and bool(getattr(value, "shape", ()))


def _matrix(values: Any) -> Array:
    return np.asarray(values).reshape(len(values), -1)


def _flat(rows: Any) -> Any:
    """A matrix with too many columns is screened, and so then are images."""
    is_wide = (
        _is_array(rows) and len(rows.shape) > 2 and np.prod(rows.shape[1:]) > containers.WIDEST
    )
    return _matrix(rows) if is_wide else rows
