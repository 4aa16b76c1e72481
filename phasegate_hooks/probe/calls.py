"""Wrapping the calls that follow scikit-learn's conventions."""

from __future__ import annotations

import sys
from collections.abc import Callable, Container
from functools import wraps
from types import FunctionType, ModuleType
from typing import Any

from . import log

LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm", "catboost", "category_encoders")
# Each name here is that of a function in `noting`.
_METHODS = {
    **dict.fromkeys(("fit", "partial_fit", "fit_transform", "fit_resample"), "fitting"),
    **dict.fromkeys(("transform", "inverse_transform"), "transforming"),
    **dict.fromkeys(("predict", "predict_proba", "decision_function"), "predicting"),
    **dict.fromkeys(("__getstate__", "save_model"), "saving"),
    **dict.fromkeys(("__setstate__", "load_model"), "loading"),
    "score": "scoring",
    "split": "splitting",
    **dict.fromkeys(("get_support", "feature_importances_"), "consulting"),
}
_MORE = {
    "catboost.core": {"CatBoost._predict": "predicting", "Pool.__init__": "pooling"},
    "sklearn.feature_selection._mutual_info": dict.fromkeys(
        ("mutual_info_classif", "mutual_info_regression"), "rating"
    ),
    "sklearn.feature_selection._univariate_selection": dict.fromkeys(
        ("chi2", "f_classif", "f_regression"), "rating"
    ),
    "sklearn.inspection._permutation_importance": {"permutation_importance": "rating"},
    "sklearn.model_selection._split": {"train_test_split": "holding_out"},
    "sklearn.model_selection._validation": {
        **dict.fromkeys(("cross_validate", "cross_val_score", "cross_val_predict"), "validating"),
        **dict.fromkeys(("_fit_and_score", "_fit_and_predict"), "folding"),
    },
    **dict.fromkeys(("sklearn.utils", "sklearn.utils._indexing"), {"resample": "resampling"}),  # noqa: RUF024
}
_METRIC_MODULES = tuple(
    f"sklearn.metrics._{it}" for it in ("classification", "regression", "ranking")
)


def patch(name: str) -> Callable[[ModuleType], None] | None:
    return _wrap_all if name.partition(".")[0] in LIBRARIES else None


def _wrap_all(module: ModuleType) -> None:
    """Where each is defined, so that pickle finds the same function under its name."""
    more = _MORE.get(module.__name__, {})
    for name, value in [*vars(module).items()]:
        if not isinstance(value, (type, FunctionType)) or value.__module__ != module.__name__:
            continue
        if isinstance(value, type):
            for method in [*vars(value)]:
                if kind := _METHODS.get(method) or more.get(f"{name}.{method}"):
                    _wrap(value, method, kind)
            _rebind_defaults(vars(value).get("__init__"), module, more)
        elif name in more:
            _wrap(module, name, more[name])
        elif module.__name__ in _METRIC_MODULES and name[0] != "_" and name != "auc":
            _wrap(module, name, "measuring")


def _rebind_defaults(function: Any, module: ModuleType, names: Container[str]) -> None:
    """`SelectKBest()` keeps `f_classif`, which pickle refuses unless the module has the same."""
    if isinstance(function, FunctionType) and function.__defaults__:
        function.__defaults__ = tuple(
            vars(module)[it.__name__] if type(it) is FunctionType and it.__name__ in names else it
            for it in function.__defaults__
        )


def _wrap(owner: Any, name: str, kind: str) -> None:
    original = vars(owner)[name]
    if isinstance(original, FunctionType):
        setattr(owner, name, _wrapper(original, name, kind))
    elif isinstance(original, property) and original.fget:
        setattr(owner, name, original.getter(_wrapper(original.fget, name, kind)))
    elif isinstance(getattr(original, "fn", None), FunctionType):  # Under `available_if`.
        original.fn = _wrapper(original.fn, name, kind)


def _wrapper(original: Callable[..., Any], name: str, kind: str) -> Callable[..., Any]:
    from . import noting

    begin, state = getattr(noting, kind), noting.state

    @wraps(original)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        is_outermost = not state.depth and not _is_from_library()
        finish = None
        if is_outermost or state.is_listening or kind in ("folding", "saving", "loading"):
            call = noting.Call(name, original, arguments, keywords, is_outermost)
            finish = log.guarded(begin, call)
        state.depth += 1
        try:
            result = original(*arguments, **keywords)
        finally:
            state.depth -= 1
            if state.is_listening:
                state.leave()
        if finish is None:
            return result
        return finish(result) if kind == "splitting" else (log.guarded(finish, result), result)[1]

    return wrapper


def _is_from_library() -> bool:
    """As in the threads and processes of a forest or a search, where nothing lies above a call."""
    frame = sys._getframe(2)
    # Before scikit-learn 1.1, a method that may be absent is called through a lambda.
    if frame.f_globals.get("__name__") == "sklearn.utils.metaestimators" and frame.f_back:
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).partition(".")[0] in (*LIBRARIES, "joblib")
