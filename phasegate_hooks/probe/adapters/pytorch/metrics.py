"""torchmetrics. A metric that was updated batch by batch counts as one call with all those rows."""

from __future__ import annotations

import inspect
import math
import re
import time
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from ... import events, frames, keeping, states
from ...cells import Array
from ...wrapping import Call, Watch, wrap, wrapper
from .. import network_tasks
from . import cuda_graphs
from .tensors import array_of, is_tensor, torch

TESTED = {"torchmetrics": ("1.9", "1.9")}
# By the name of the function, and its `average`. A class has the same name in another case.
_METRICS = {
    ("binary_accuracy", None): "accuracy",
    ("binary_f1_score", None): "f1",
    ("binary_precision", None): "precision",
    ("binary_recall", None): "recall",
    ("binary_auroc", None): "roc_auc",
    ("multiclass_accuracy", "micro"): "accuracy",
    ("multiclass_accuracy", "macro"): "balanced_accuracy",
    ("multiclass_f1_score", "micro"): "accuracy",
    ("multiclass_f1_score", "macro"): "f1_macro",
    ("multiclass_f1_score", "weighted"): "f1_weighted",
    ("mean_absolute_error", None): "mae",
    ("mean_squared_error", None): "rmse",
    ("r2_score", None): "r2",
}
_FUNCTIONS = {function for function, _ in _METRICS}
# With any other value, it is another metric.
_USUAL = {"top_k": 1, "multidim_average": "global", "adjusted": 0}
_USUAL |= dict.fromkeys(("ignore_index", "thresholds", "max_fpr"))
_NOT_RESET = "it was not reset, so it also counts the batches of earlier epochs"


class _Metric:
    """With the batches that it has been given since the weights last changed."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name, self.options = name, options
        self.function = re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
        self.batches: list[tuple[Array, Array]] = []

    def add(self, predictions: Any, labels: Any) -> bool:
        if self.function not in _FUNCTIONS:
            return False
        values = array_of(predictions).reshape(len(labels), -1)
        column = network_tasks.as_column(array_of(labels))
        if column is not None:
            self.batches.append((column.copy(), self._as_compared(values).copy()))
        return column is not None

    def facts(self, batches: list[tuple[Array, Array]], result: Any) -> dict[str, Any]:
        labels, values = map(np.concatenate, zip(*batches))
        metric = _METRICS.get((self.function, self.options.get("average")))
        is_usual = all(self.options.get(name, usual) == usual for name, usual in _USUAL.items())
        # It counts a class that is only predicted too, and gathers the rows of other processes.
        is_usual &= metric != "balanced_accuracy" or bool(np.isin(values, labels).all())
        is_usual &= not (torch.distributed.is_available() and torch.distributed.is_initialized())
        value = float(result) if is_usual and is_tensor(result) and result.numel() == 1 else None
        if value is not None and metric == "rmse" and self.options.get("squared", True):
            value = math.sqrt(value)
        is_of_classes = self.function.startswith(("binary", "multiclass"))
        return {
            "name": self.name,
            "sides": [keeping.keep_output(labels), keeping.keep_output(values)],
            "metric": None if value is None else metric,
            "value": value,
            "task": network_tasks.CLASSIFICATION if is_of_classes else network_tasks.REGRESSION,
        }

    def _as_compared(self, values: Array) -> Array:
        if values.shape[1] > 1:
            return np.asarray(values.argmax(axis=1))
        values = values[:, 0]
        if not self.function.startswith("binary") or values.dtype.kind != "f":
            return values
        # The library takes a batch for logits if any of its values is no probability.
        if values.min() < 0 or values.max() > 1:
            values = array_of(torch.tensor(values).sigmoid())
        threshold = self.options.get("threshold")
        return values if threshold is None else (values > threshold).astype(np.int64)


_updated = states.ByIdentity()
_computed: dict[_Metric, tuple[int, Any, Any, int]] = {}
"""When and where each was last asked, its answer, and how many batches it had in all. Some scripts
ask after each batch, and only the last answer counts."""


def patch(module: ModuleType) -> None:
    if module.__name__ == "torchmetrics.metric":
        kind = module.Metric
        wrap(kind, "forward", _forwarding)
        wrap(kind, "reset", _resetting)
        # Each object gets its `update` and its `compute` from these, also after a pickle.
        kind._wrap_update = _with_handler(kind._wrap_update, _updating)
        kind._wrap_compute = _with_handler(kind._wrap_compute, _computing)
    elif module.__name__.startswith("torchmetrics.functional."):
        for name in _FUNCTIONS & vars(module).keys():
            if getattr(vars(module)[name], "__module__", "") == module.__name__:
                wrap(module, name, _measuring)


def flush() -> None:
    while _computed:
        metric, (at, site, result, count) = _computed.popitem()
        cause = _NOT_RESET if count > len(metric.batches) else ""
        facts = metric.facts(metric.batches[:count], result)
        events.note_as_of(at, site, "scored", cause=cause, **facts)


def weights_changed() -> None:
    flush()
    _updated.clear()


def _with_handler(original: Any, handler: Any) -> Any:
    return lambda metric, method: wrapper(original(metric, method), partial(handler, metric))


def _known(metric: Any) -> _Metric:
    if not (known := _updated.get(metric)):
        options = {name: vars(metric).get(name) for name in ("threshold", "squared", "average")}
        options |= {name: vars(metric)[name] for name in _USUAL.keys() & vars(metric).keys()}
        _updated.set(metric, known := _Metric(type(metric).__name__, options))
    found: _Metric = known
    return found


def _updating(metric: Any, call: Call) -> None:
    if batch := _batch_in(call, start=0):
        _known(metric).add(*batch)


def _forwarding(call: Call) -> Watch | None:
    batch = _batch_in(call, start=1)
    return _of_one_batch(_known(call.arguments[0]), *batch) if batch else None


def _measuring(call: Call) -> Watch | None:
    if not (batch := _batch_in(call, start=0)):
        return None
    given = inspect.signature(call.function).parameters.values()
    options = {parameter.name: parameter.default for parameter in given} | call.by_name()
    return _of_one_batch(_Metric(call.name, options), *batch)


def _batch_in(call: Call, start: int) -> tuple[Any, Any] | None:
    """The predictions and the labels, unless they are those of a training step."""
    predictions, labels = call.argument(start, "preds"), call.argument(start + 1, "target")
    is_batch = is_tensor(predictions) and is_tensor(labels) and labels.ndim
    if not is_batch or events.is_of_training(labels) or cuda_graphs.is_recording():
        return None
    return predictions, labels


def _of_one_batch(metric: _Metric, predictions: Any, labels: Any) -> Watch | None:
    if not metric.add(predictions, labels):
        return None
    return Watch(lambda result: events.note("scored", **metric.facts(metric.batches[-1:], result)))


def _computing(metric: Any, call: Call) -> Watch:
    def finish(result: Any) -> None:
        if (known := _updated.get(metric)) and known.batches:
            _computed[known] = time.time_ns(), frames.site(), result, metric._update_count

    return Watch(finish)


def _resetting(call: Call) -> None:
    flush()
    _updated.set(call.arguments[0], None)
