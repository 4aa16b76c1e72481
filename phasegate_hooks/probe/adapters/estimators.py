"""What an estimator of scikit-learn's kind is, read from its attributes alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from .. import containers, events, keeping, states
from ..wrapping import LIBRARIES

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
_CHOOSERS = {"BaseSearchCV", "CalibratedClassifierCV", "IsotonicRegression"}
_MEMBERS = ("steps", "transformers_", "transformer_list")
# With other values for these, it is still the same model.
INCIDENTAL = re.compile(
    "random_state|random_seed|seed|n_jobs|nthread|num_threads|thread_count"
    "|verbose|verbosity|silent|logging_level|memory"
)


class _Learned:
    """Kept apart, so that nothing of ours ends in a pickle."""

    count = 0
    states = states.ByIdentity()


def attribute(estimator: Any, name: str) -> Any:
    """Without running a property, which may be the user's."""
    return getattr(estimator, "__dict__", {}).get(name)


def unwrapped(estimator: Any) -> Any:
    """A search and a frozen estimator only hand calls on."""
    is_frozen = type(estimator).__name__ == "FrozenEstimator"
    inner = attribute(estimator, "estimator" if is_frozen else "best_estimator_")
    return estimator if inner is None else unwrapped(inner)


def core_of(estimator: Any) -> Any:
    """What predicts for it: the last step of a pipeline."""
    estimator = unwrapped(estimator)
    steps = attribute(estimator, "steps")
    return core_of(steps[-1][1]) if type(steps) is list and steps else estimator


def is_own(estimator: Any) -> bool:
    """Is its class the user's?"""
    return containers.library_of(estimator) not in LIBRARIES


def is_fitted(estimator: Any) -> bool:
    own = getattr(core_of(estimator), "__dict__", {})
    is_boosted = own.get("_Booster") is not None or "_random_seed" in own
    return is_boosted or any(name.endswith("_") and name[0] != "_" for name in own)


def state_of(estimator: Any) -> str:
    state = states.quick_state(estimator, _outline)
    return events.describe(state, lambda: _description(estimator, states.Digests()))


def exact_state_of(estimator: Any, digests: states.Digests) -> str:
    return events.describe(digests.of(estimator), lambda: _description(estimator, digests))


def state_after_fit(estimator: Any) -> str:
    _Learned.count += 1
    state = exact_state_of(estimator, states.Digests())
    _Learned.states.set(estimator, state)
    return state


def role_of(estimator: Any) -> str:
    """What it learns from. `capture/events.py` lists the roles."""
    kind = type(estimator)
    lineage = {base.__name__ for base in kind.__mro__}
    if kind.__name__ in _ONLY_CATEGORIES.split():
        return "categories"
    if lineage & _CHOOSERS or (kind.__name__.endswith("CV") and not is_own(estimator)):
        return "chooses"
    if hasattr(kind, "fit_resample") and not _members(estimator):
        return "resamples"
    if kind.__name__ != "TargetEncoder" and is_among(kind, _ONLY_FEATURES):
        return "features"
    if (members := _members(estimator)) is not None:
        roles = {*map(role_of, members)}
        ranked = ("chooses", "weighs", "resamples", "labels", "features", "categories")
        return next((role for role in ranked if role in roles), "categories")
    return "weighs" if hasattr(kind, "predict") or hasattr(kind, "get_support") else "labels"


def settings_of(estimator: Any) -> dict[str, str]:
    """Its own, and those of the estimators in it, as in `Ridge.alpha`."""
    given = {**getattr(estimator, "__dict__", {}), **(attribute(estimator, "_init_params") or {})}
    given.update(given.pop("kwargs", None) or {})
    found = {type(estimator).__name__: ""}
    for name, value in given.items():
        if "_" not in (name[0], name[-1]) and not INCIDENTAL.fullmatch(name):
            found[f"{type(estimator).__name__}.{name}"] = spelled(value, found)
    return found


def frozen_in(estimator: Any) -> Iterator[Any]:
    """The fitted estimators inside it that even a clone keeps."""
    if type(estimator).__name__ == "FrozenEstimator":
        yield unwrapped(estimator)
        return
    cv = attribute(estimator, "cv")
    is_prefit = (type(cv) is str and cv == "prefit") or attribute(estimator, "prefit") is True
    for inner in _inner(estimator):
        yield from [unwrapped(inner)] if is_prefit else frozen_in(inner)


def is_among(kind: type, modules: str) -> bool:
    library, *rest = kind.__module__.split(".")
    return library in ("sklearn", "category_encoders") and bool({*rest} & {*modules.split()})


def contents(value: Any) -> Any:
    """For `states.CONTENTS`."""
    if (inner := unwrapped(value)) is not value:
        return states.Same(inner)
    kind, library = type(value), containers.library_of(value)
    if library == "sklearn" and kind.__name__ == "Tree":
        return value.__getstate__()
    if containers.is_sparse(value):
        return [value.shape, getattr(value, "data", None)]
    if library in containers.READERS and (table := containers.table_of(value)):
        return keeping.key_of(table)
    is_estimator = hasattr(kind, "get_params")
    if isinstance(value, type) or not (library in LIBRARIES or is_estimator):
        return value.__qualname__ if isinstance(value, (type, FunctionType)) else None
    # Private numbers and switches are bookkeeping, which a call may change.
    return {
        name: item
        for name, item in getattr(value, "__dict__", {}).items()
        if not INCIDENTAL.fullmatch(name)
        and not name.startswith(("_sklearn", "_skl_", "_metadata"))
        and not (name[0] == "_" and type(item) in (bool, int, str, type(None)))
    }


def _description(estimator: Any, digests: states.Digests) -> dict[str, Any]:
    core, frozen = core_of(estimator), [*frozen_in(estimator)]
    predicts = hasattr(type(core), "predict")
    steps = [*_steps(estimator)]
    bases = [*frozen_in(core)] if is_fitted(core) else [*filter(is_fitted, _inner(core))]
    return {
        "name": type(core).__name__,
        "core": digests.of(core),
        "steps": [
            (type(step).__name__, role_of(step), digests.of(step), any(step is f for f in frozen))
            for step in (steps[:-1] if predicts else steps)
        ],
        "bases": [exact_state_of(unwrapped(base), digests) for base in bases],
        "was": _Learned.states.get(estimator),
        "settings": settings_of(unwrapped(estimator)),
        "predicts": predicts,
        "is_fitted": is_fitted(core) or bool(bases) or is_own(core),
        "task": _task(core),
        "classes": keeping.keep_output(_classes(core)),
        "dropped": _dropped(estimator),
    }


def _task(core: Any) -> str:
    lineage = " ".join(base.__name__ for base in type(core).__mro__)
    if "Classifier" in lineage:
        return "classification"
    return "regression" if "Regressor" in lineage else ""


def _classes(core: Any) -> Any:
    if is_own(core):
        return attribute(core, "classes_")
    try:
        return core.classes_
    except (AttributeError, ValueError):
        return next((_classes(core_of(inner)) for inner in _inner(core)), None)


def _steps(estimator: Any) -> Iterator[Any]:
    """The estimators that its predictions pass through."""
    members = _members(estimator := unwrapped(estimator))
    if members is None:
        yield estimator
    for member in members or ():
        yield from _steps(member)


def _members(estimator: Any) -> list[Any] | None:
    """Of a pipeline, a union or a column transformer, without `drop` and `passthrough`."""
    named = next(filter(None, (attribute(estimator, name) for name in _MEMBERS)), None)
    if type(named) is not list:
        return None
    return [step for _, step, *_ in named if step is not None and not isinstance(step, str)]


def _inner(estimator: Any) -> list[Any]:
    """The estimators that it was given."""
    found = [attribute(estimator, name) for name in ("estimator", "base_estimator")]
    for members in (attribute(estimator, name) for name in ("steps", "estimators")):
        if type(members) is list:
            found += [member[1] for member in members if type(member) is tuple]
    return [inner for inner in found if hasattr(type(inner), "fit")]


def _outline(estimator: Any) -> Any:
    own = (getattr(step, "__dict__", {}) for step in _steps(estimator))
    return _Learned.count, [[*map(id, values.values())] for values in own]


def spelled(value: Any, found: dict[str, str]) -> str:
    """Adds the settings of the estimators that it meets to `found`."""
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(spelled(item, found) for item in value)}]"
    if isinstance(value, dict):
        return spelled([*value.items()], found)
    if isinstance(value, (np.ndarray, np.generic)):
        return spelled(value.tolist(), found)
    if type(value) in (bool, int, float, str, type(None)):
        return str(float(value) if type(value) is int else value)
    if hasattr(type(value), "get_params") and not isinstance(value, type):
        for name, setting in settings_of(value).items():
            found[name] = f"{found[name]}, {setting}" if found.get(name) else setting
    return getattr(value, "__qualname__", "") if callable(value) else type(value).__name__


def _dropped(estimator: Any) -> list[str | int] | None:
    """The columns that its first step throws away. None if that step may do so unseen."""
    estimator = unwrapped(estimator)
    if type(steps := attribute(estimator, "steps")) is list:
        return _dropped(steps[0][1]) if all(_is_plain(step[1]) for step in steps[:-1]) else None
    if type(members := attribute(estimator, "transformers_")) is not list:
        return []
    dropped: list[Any] = []
    used: list[Any] = []
    for _, step, columns in members:
        if isinstance(columns, slice) or callable(columns):
            return None
        listed = columns.tolist() if hasattr(columns, "tolist") else columns
        own = dropped if isinstance(step, str) and step == "drop" else used
        own += listed if type(listed) is list else [listed]
    if not all(type(column) in (str, int) for column in dropped):
        return None
    return [column for column in dropped if column not in used]


def _is_plain(step: Any) -> bool:
    is_known = type(step).__module__.startswith(("sklearn", "imblearn", "builtins"))
    return is_known and type(step).__name__ != "FunctionTransformer"
