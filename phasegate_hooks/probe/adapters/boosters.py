"""XGBoost, LightGBM and CatBoost: their states, their files, and when their estimators stop."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from .. import containers, states
from ..wrapping import LIBRARIES, wrap
from . import estimator_calls, estimators, native_boosting, scikit_learn
from .estimator_calls import BOOSTERS, FILE_METHODS, Booster, evaluation_sets

TESTED = {"xgboost": ("3.2", "3.2"), "lightgbm": ("4.7", "4.7"), "catboost": ("1.2", "1.2")}


def patch(module: ModuleType) -> None:
    for name, kind in scikit_learn.defined_in(module):
        if isinstance(kind, type) and hasattr(kind, "get_params") and name != "Dataset":
            scikit_learn.wrap_methods(kind)
        elif name in ("Booster", "_CatBoostBase"):
            for method in FILE_METHODS.keys() & vars(kind).keys():
                wrap(kind, method, FILE_METHODS[method])
    if module.__name__ == "catboost.core":
        wrap(module.CatBoost, "_predict", estimator_calls.predicting)
        wrap(module.Pool, "__init__", native_boosting.packing)
    native_boosting.patch(module)


def _contents(value: Any) -> Any:
    """A booster's state is its trees, whichever object holds them."""
    library = containers.library_of(value)
    if (booster := estimators.attribute(value, "_Booster")) is not None:
        return states.Same(booster)
    if library == "xgboost" and type(value).__name__ == "Booster":
        return bytes(value.save_raw())
    if library == "lightgbm" and type(value).__name__ == "Booster":
        return value.model_to_string().partition("Tree=0")[2].partition("end of trees")[0].encode()
    if library == "catboost" and hasattr(type(value), "get_leaf_values") and value.is_fitted():
        return value.get_leaf_values()
    return None


def _xgboost_stopped(model: Any, given: dict[str, Any]) -> list[Any]:
    if model.get_booster().attr("best_iteration") is None:
        return []
    sets, settings = evaluation_sets(given), {**vars(model), **given}
    names = (getattr(callback, "data", None) for callback in settings.get("callbacks") or ())
    named = [sets[int(name.rpartition("_")[2])] for name in names if isinstance(name, str)]
    # Before 2.0, every model had a best round.
    is_asked = settings.get("early_stopping_rounds") or settings.get("callbacks")
    return (named or sets[-1:]) if is_asked else []


def _lightgbm_stopped(model: Any, given: dict[str, Any]) -> list[Any]:
    return evaluation_sets(given) if model.booster_.best_iteration > 0 else []


def _catboost_stopped(model: Any, given: dict[str, Any]) -> list[Any]:
    used = model.get_all_params()
    has_stopped = used.get("use_best_model") or used.get("od_type")
    return evaluation_sets(given)[-1:] if has_stopped else []


LIBRARIES.update(("xgboost", "lightgbm", "catboost"))
states.CONTENTS.insert(0, _contents)
BOOSTERS["xgboost"] = Booster(native_boosting.unpacked, _xgboost_stopped)
BOOSTERS["lightgbm"] = Booster(native_boosting.unpacked, _lightgbm_stopped)
BOOSTERS["catboost"] = Booster(native_boosting.unpacked, _catboost_stopped)
