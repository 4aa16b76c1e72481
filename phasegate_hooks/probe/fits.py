"""Which call fitted each estimator. It is kept apart, so that nothing of ours ends in a pickle."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from .estimators import attribute, cores, is_among, parts, steps


class _StepFit(NamedTuple):
    fit: Any
    is_with_others: bool


class _ByIdentity:
    """A `WeakKeyDictionary` would call the estimator's `__hash__`, which may be the user's."""

    def __init__(self) -> None:
        self._values: dict[int, tuple[Any, Any]] = {}

    def set(self, key: Any, value: Any) -> None:
        if hasattr(key, "__weakref__"):
            self._values[id(key)] = weakref.ref(key), value

    def get(self, key: Any) -> Any:
        reference, value = self._values.get(id(key), (None, None))
        return value if reference and reference() is key else None


_fits, _step_fits = _ByIdentity(), _ByIdentity()
LOST = "lost"
"""Stands for the fit of a copy of a pipeline that had lost its model."""


def remember(estimator: Any, fit: Any) -> None:
    for it in (*cores(estimator), attribute(cores(estimator)[-1], "_Booster")):
        _fits.set(it, fit)
    for step in (own := steps(estimator)):
        _step_fits.set(step, _StepFit(fit, len(own) > 1))


def fit_of(estimator: Any) -> Any:
    return next(filter(None, map(_fits.get, reversed(cores(estimator)))), None)


def fitted_apart(pipeline: Any) -> list[tuple[Any, list[tuple[str, str]]]]:
    """The fit and the parts of each step before the model that was not last fitted with it."""
    own, found = fit_of(pipeline), ((_step_fits.get(it), it) for it in steps(pipeline)[:-1])
    return [(last.fit, [*parts(step)]) for last, step in found if last and last.fit != own]


def has_lost_its_model(pipeline: Any) -> bool:
    """Has another pipeline, with other steps, fitted the same model object since?"""
    own, last = _fits.get(pipeline), _step_fits.get(cores(pipeline)[-1])
    is_taken = own and last and last.is_with_others and last.fit != own
    return own == LOST or bool(is_taken and fitted_apart(pipeline))


def bases(estimator: Any, keywords: dict[str, Any]) -> list[Any]:
    """The earlier fits that fitting it builds on, and does not replace."""
    core = cores(estimator)[-1]
    found = [it for key, it in keywords.items() if key.endswith(("init_model", "xgb_model"))]
    # A linear model ends at the same weights, wherever it starts.
    if attribute(core, "warm_start") and is_among(type(core), "ensemble neural_network"):
        found.append(core)
    return [*filter(None, map(fit_of, found)), *frozen_fits(estimator)]


def frozen_fits(estimator: Any) -> list[Any]:
    """Those inside it that even a clone keeps."""
    return [*filter(None, map(fit_of, _frozen(estimator)))]


def _frozen(estimator: Any) -> Iterator[Any]:
    inner = [attribute(estimator, name) for name in ("estimator", "base_estimator")]
    for members in (attribute(estimator, name) for name in ("steps", "estimators")):
        inner += [it[1] for it in members if type(it) is tuple] if type(members) is list else []
    is_prefit = type(cv := attribute(estimator, "cv")) is str and cv == "prefit"
    for it in (it for it in inner if it is not None):
        is_kept = is_prefit or type(estimator).__name__ == "FrozenEstimator"
        yield from [it] if is_kept else _frozen(it)
