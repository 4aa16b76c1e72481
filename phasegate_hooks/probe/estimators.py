"""What an estimator is, read from its attributes alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .calls import LIBRARIES

_ONLY_CATEGORIES = (
    "LabelEncoder OrdinalEncoder OneHotEncoder LabelBinarizer MultiLabelBinarizer DictVectorizer "
    "BinaryEncoder BaseNEncoder HashingEncoder "
    # These learn nothing at all.
    "FunctionTransformer Normalizer PolynomialFeatures Binarizer HashingVectorizer"
)
_ONLY_FEATURES = (
    "preprocessing impute decomposition feature_extraction cluster manifold mixture "
    "kernel_approximation random_projection _variance_threshold count"
)
_PARTS = ("steps", "transformers_", "transformer_list")


def attribute(estimator: Any, name: str) -> Any:
    """Without running a property, which may be the user's."""
    return getattr(estimator, "__dict__", {}).get(name)


def cores(estimator: Any) -> list[Any]:
    """It, and what predicts for it: a search's best estimator, and a pipeline's last step."""
    inner = attribute(estimator, "best_estimator_")
    if inner is None and type(steps := attribute(estimator, "steps")) is list and steps:
        inner = steps[-1][1]
    return [estimator, *(() if inner is None else cores(inner))]


def name_of(estimator: Any) -> str:
    return type(cores(estimator)[-1]).__name__


def steps(estimator: Any) -> list[Any]:
    """The estimators that its predictions pass through. Two pipelines may share some."""
    if (best := attribute(estimator, "best_estimator_")) is not None:
        return steps(best)
    members = _members(estimator)
    return [estimator] if members is None else [it for member in members for it in steps(member)]


def _members(estimator: Any) -> list[Any] | None:
    """Of a pipeline, a union or a column transformer, without `drop` and `passthrough`."""
    named = next(filter(None, (attribute(estimator, name) for name in _PARTS)), None)
    if type(named) is not list:
        return None
    return [it[1] for it in named if it[1] is not None and not isinstance(it[1], str)]


def is_model(estimator: Any) -> bool:
    """One of a library's, whose attributes tell whether it was fitted."""
    kind = type(cores(estimator)[-1])
    return hasattr(kind, "predict") and kind.__module__.partition(".")[0] in LIBRARIES


def is_fitted(model: Any) -> bool:
    own = getattr(core := cores(model)[-1], "__dict__", ())
    return attribute(core, "_Booster") is not None or any(name.endswith("_") for name in own)


def described(estimator: Any) -> dict[str, Any]:
    core = cores(estimator)[-1]
    own = {**getattr(core, "__dict__", {}), **(attribute(core, "_init_params") or {})}
    settings = {key: it for key, it in own.items() if "_" not in (key[0], key[-1])}
    best = attribute(estimator, "best_params_") or {}
    return {
        "name": type(core).__name__,
        "outer": type(estimator).__name__,
        "settings": _plain(settings),
        "best": _plain({key.rpartition("__")[2]: it for key, it in best.items()}),
        "parts": [*parts(estimator)],
        "predicts": hasattr(type(core), "predict"),
        "dropped": _dropped(estimator),
    }


def classes(estimator: Any) -> Any:
    core = cores(estimator)[-1]
    is_boosting = type(core).__module__.startswith(("xgboost", "lightgbm", "catboost"))
    return getattr(core, "classes_", None) if is_boosting else attribute(core, "classes_")


def merits(estimator: Any) -> Any:
    """How highly a selector or a linear model rates each column."""
    if not hasattr(type(estimator), "get_support"):
        weights = attribute(cores(estimator)[-1], "coef_")
        return abs(weights).reshape(-1) if type(weights).__name__ == "ndarray" else None
    for name, sign in (("scores_", 1), ("ranking_", -1), ("support_", 1)):
        if hasattr(values := attribute(estimator, name), "shape"):
            return values * sign
    return None


def parts(estimator: Any) -> Iterator[tuple[str, str]]:
    """Each step in it, with what that learns from: labels, features or categories."""
    if (members := _members(estimator)) is not None:
        for member in members:
            yield from parts(member)
        return
    kind = type(estimator)
    if kind.__name__ in _ONLY_CATEGORIES.split():
        yield kind.__name__, "categories"
    elif hasattr(kind, "fit_resample"):
        yield kind.__name__, "resamples"
    elif kind.__name__ != "TargetEncoder" and is_among(kind, _ONLY_FEATURES):
        yield kind.__name__, "features"
    else:
        yield kind.__name__, "labels"


def stopping_sets(estimator: Any, keywords: dict[str, Any]) -> list[Any]:
    """The rows by which it decides when to stop."""
    core = cores(estimator)[-1]
    given = {key.rpartition("__")[2]: it for key, it in keywords.items()}
    for name in ("kwargs", "_other_params", "_init_params"):
        given = {**(attribute(core, name) or {}), **given}
    given = {**getattr(core, "__dict__", {}), **given}
    sets = given.get("eval_set")
    sets = [*sets] if type(sets) is list else [] if sets is None else [sets]
    sets = [it[0] if type(it) in (tuple, list) else it for it in sets]
    for rows in (given.get("X_val"), given.get("eval_X")):
        sets += [] if rows is None else rows if type(rows) is tuple else [rows]
    library = type(core).__module__.partition(".")[0]
    callbacks = (
        f"{type(it).__name__} {getattr(it, '__qualname__', '')}"
        for it in given.get("callbacks") or ()
    )
    stops = (
        any(it for key, it in given.items() if key.startswith(("early_stopping", "od_wait")))
        or any("early" in name.lower() for name in callbacks)
        or (library == "catboost" and given.get("use_best_model") is not False)
    )
    return (sets if library == "lightgbm" else sets[-1:]) if stops else []


def best_round(estimator: Any) -> Any:
    """Of a booster that stopped early."""
    found = (
        getattr(cores(estimator)[-1], it, None) for it in ("best_iteration", "best_iteration_")
    )
    return next((it for it in found if type(it) is int), None)


def _dropped(estimator: Any) -> list[str | int] | None:
    """The columns that its first step throws away. None if that step may do so unseen."""
    if (inner := attribute(estimator, "best_estimator_")) is not None:
        return _dropped(inner)
    if type(steps := attribute(estimator, "steps")) is list:
        return _dropped(steps[0][1]) if all(_is_plain(step[1]) for step in steps[:-1]) else None
    if type(members := attribute(estimator, "transformers_")) is not list:
        return []
    chosen: dict[bool, list[Any]] = {True: [], False: []}
    for _, part, columns in members:
        if isinstance(columns, slice) or callable(columns):
            return None
        listed = columns.tolist() if hasattr(columns, "tolist") else columns
        chosen[isinstance(part, str) and part == "drop"] += (
            listed if type(listed) is list else [listed]
        )
    if not all(type(it) in (str, int) for it in chosen[True]):
        return None
    return [it for it in chosen[True] if it not in chosen[False]]


def _is_plain(step: Any) -> bool:
    is_known = type(step).__module__.startswith(("sklearn", "imblearn", "builtins"))
    return is_known and type(step).__name__ != "FunctionTransformer"


def is_among(kind: type, modules: str) -> bool:
    library, *rest = kind.__module__.split(".")
    return library in ("sklearn", "category_encoders") and bool({*rest} & {*modules.split()})


def _plain(values: dict[str, Any]) -> dict[str, str]:
    """Numbers, words and switches, as text."""
    simple = (bool, int, float, str, type(None))
    is_scalar = {
        key: type(it).__module__ == "numpy" and getattr(it, "shape", None) == ()
        for key, it in values.items()
    }
    return {key: str(it) for key, it in values.items() if type(it) in simple or is_scalar[key]}
