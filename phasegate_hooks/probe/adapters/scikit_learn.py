"""scikit-learn, and the libraries and the user's classes that follow its conventions."""

from __future__ import annotations

import time
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from .. import chance, events, frames, keeping, log, replay, states
from ..wrapping import LIBRARIES, Call, Handler, OwnMethod, Watch, thread, unheard, wrap
from . import estimator_calls, estimators, metric_names

TESTED = {"scikit-learn": ("1.0", "1.9"), "imbalanced-learn": ("0.14", "0.14")}
_METRIC_MODULES = tuple(
    f"sklearn.metrics._{name}" for name in ("classification", "regression", "ranking")
)

LIBRARIES.update(("sklearn", "imblearn", "category_encoders"))
states.CONTENTS.append(estimators.contents)


def patch(module: ModuleType) -> None:
    for name, value in defined_in(module):
        if isinstance(value, type):
            wrap_methods(value)
            _rebind_defaults(vars(value).get("__init__"), module)
        elif handler := _handler_of(module.__name__, name):
            wrap(module, name, handler, from_anyone=handler is _folding)
    if module.__name__ == "sklearn.base":
        _watch_own_classes(module.BaseEstimator)
    if module.__name__ == "sklearn.metrics._scorer":
        for scorer in (module._BaseScorer, module._MultimetricScorer):
            wrap(scorer, "__call__", _using_scorer)


def defined_in(module: ModuleType) -> list[tuple[str, Any]]:
    named = [*vars(module).items()]
    kinds = (type, FunctionType)
    return [(n, v) for n, v in named if isinstance(v, kinds) and v.__module__ == module.__name__]


def wrap_methods(kind: type) -> None:
    for name in [*vars(kind)]:
        if name in estimator_calls.METHODS:
            wrap(kind, name, estimator_calls.METHODS[name])
        elif name in estimator_calls.FILE_METHODS and hasattr(kind, "get_params"):
            wrap(kind, name, estimator_calls.FILE_METHODS[name])
        elif name == "split" and hasattr(kind, "get_n_splits"):
            wrap(kind, name, _splitting)


def _handler_of(module: str, name: str) -> Handler | None:
    if module in _METRIC_MODULES:
        return _measuring if name[0] != "_" and name != "auc" else None
    if module.startswith("sklearn.datasets"):
        return _loading_data if name.startswith(("load_", "fetch_", "make_")) else None
    return _FUNCTIONS.get(name) if module.startswith("sklearn") else None


def _rebind_defaults(function: Any, module: ModuleType) -> None:
    """`SelectKBest()` keeps `f_classif`, which pickle refuses unless the module has the same."""
    if isinstance(function, FunctionType) and function.__defaults__:
        function.__defaults__ = tuple(
            vars(module).get(value.__name__, value)
            if type(value) is FunctionType and value.__name__ in _FUNCTIONS
            else value
            for value in function.__defaults__
        )


def _watch_own_classes(base: Any) -> None:
    earlier = vars(base).get("__init_subclass__")

    def __init_subclass__(kind: Any, /, **keywords: Any) -> None:  # noqa: N807
        inherited = earlier.__get__(None, kind) if earlier else super(base, kind).__init_subclass__
        inherited(**keywords)
        creators = (frame for frame in frames.callers() if frame.f_code.co_name not in _MAKERS)
        if frames.is_users(next(creators)):
            for name, handler in estimator_calls.METHODS.items():
                if isinstance(method := vars(kind).get(name), FunctionType):
                    setattr(kind, name, OwnMethod(method, handler))

    base.__init_subclass__ = classmethod(__init_subclass__)


def _measuring(call: Call) -> Watch | None:
    first = call.argument(0, "y_true", "y1")
    if events.is_of_training(first):
        return None
    second = call.argument(1, "y_pred", "y_score", "y_proba", "y_prob", "probas_pred", "y2")
    sides = [events.inputs(first, is_column=True), events.inputs(second, is_column=True)]
    if scored := thread.context.get("scored"):
        scored.has_metric = True

    def finish(value: Any) -> None:
        facts = metric_names.described(call, value)
        events.note("scored", name=call.name, sides=sides, fold=thread.context.get("fold"), **facts)

    return Watch(finish)


def _using_scorer(call: Call) -> Watch:
    if "scored" in thread.context:
        return Watch(opens={})
    scored = estimator_calls.Scored(call.argument(1, "estimator"), call.argument(2, "X"))
    return Watch(opens={"scored": scored})


def _holding_out(call: Call) -> Watch:
    keys = [*map(keeping.keep, call.arguments)]

    def finish(result: Any) -> None:
        if call.keywords.get("shuffle", True) is False:
            first, second = (_length(part) for part in result[:2])
            parts = np.arange(first), first + np.arange(second)
            events.split("holdout", keys, _length(call.arguments[0]), parts)

    return Watch(finish, {"divided": ("holdout", keys)})


def _splitting(call: Call) -> Watch:
    splitter, rows, labels = call.arguments[0], call.argument(1, "X"), call.argument(2, "y")
    how, keys = thread.context.get("divided") or ("splitter", [*map(keeping.keep, (rows, labels))])
    chance.checkpoint("split")
    # Only a stratified splitter looks at the labels, so only its parts could move in a blind run.
    is_stratified = "Stratified" in type(splitter).__name__
    name = chance.name_for(f"{type(splitter).__name__} {_length(labels)}") if is_stratified else ""

    def noting(splits: Iterator[Any]) -> Iterator[Any]:
        for number, parts in enumerate(iter(lambda: unheard(next, splits, None), None)):
            own = name and f"{name}/{number}"
            parts = replay.parts(own, parts)
            length = _length(rows) if rows is not None else sum(map(len, parts))
            unheard(log.guarded, events.split, how, keys, length, parts, own)
            yield parts

    return Watch(lambda splits: noting(splits) if type(splits).__name__ == "generator" else None)


def _validating(call: Call) -> Watch | None:
    """Its folds may run in workers, which know no line of the script."""
    if "divided" in thread.context:
        return Watch(opens={})
    keys = [keeping.keep(call.argument(1, "X")), keeping.keep(call.argument(2, "y"))]
    began = time.time_ns()
    return Watch(
        lambda _: events.note("validated", rows=keys[0], began=began),
        {"divided": ("validation", keys)},
    )


def _folding(call: Call) -> Watch | None:
    """One fold of a cross-validation. A search passes `parameters`."""
    start = 3 if call.name == "_fit_and_predict" else 4
    parts = call.argument(start, "train"), call.argument(start + 1, "test")
    if call.keywords.get("parameters") is not None or parts[0] is None:
        return None
    rows = call.argument(1, "X")
    key = keeping.keep(rows)
    keeping.keep(call.argument(2, "y"))
    keeping.expect(_length(rows), *map(np.asarray, parts))
    return Watch(opens={"fold": key})


def _rating(call: Call) -> Watch:
    """A function that learns from the labels, and leaves no model."""
    start = 0 if call.function.__module__.startswith("sklearn.feature_selection") else 1
    rows, labels = call.argument(start, "X"), call.argument(start + 1, "y")
    tables = {"rows": keeping.keep(rows, whole_of=rows), "labels": keeping.keep(labels)}
    role = _ROLES.get(call.name, "weighs")
    return Watch(lambda _: events.note("learned", name=call.name, role=role, **tables))


def _resampling(call: Call) -> Watch | None:
    if not call.keywords.get("replace", True) or not call.arguments:
        return None
    rows = keeping.keep(call.arguments[0])

    def finish(result: Any) -> None:
        made = keeping.keep(result if len(call.arguments) == 1 else result[0])
        events.note("resampled", name="resample", rows=rows, made=made)

    return Watch(finish)


def _loading_data(call: Call) -> Watch:
    def finish(result: Any) -> Any:
        if isinstance(result, tuple):
            return tuple(events.read(table, call.name) for table in result)
        for name in ("frame", "data", "target") if isinstance(result, dict) else ():
            if result.get(name) is not None:
                result[name] = events.read(result[name], call.name)
        return None

    return Watch(finish)


def _length(table: Any) -> int:
    return int(table.shape[0]) if hasattr(table, "shape") else len(table)


_MAKERS = ("__new__", "__init_subclass__")
_ROLES = {"validation_curve": "chooses", "learning_curve": "labels"}
_RATINGS = (
    "chi2 f_classif f_regression r_regression mutual_info_classif mutual_info_regression "
    "permutation_importance validation_curve learning_curve"
)
_FUNCTIONS: dict[str, Handler] = {
    "train_test_split": _holding_out,
    **dict.fromkeys(("cross_validate", "cross_val_score", "cross_val_predict"), _validating),
    **dict.fromkeys(("_fit_and_score", "_fit_and_predict"), _folding),
    **dict.fromkeys(_RATINGS.split(), _rating),
    "resample": _resampling,
}
