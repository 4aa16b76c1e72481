"""Which of phasegate's metrics a call to one of scikit-learn's computes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..wrapping import Call

# With the options under which it is that metric. Any other option makes it another.
_PLAIN: dict[str, tuple[str, dict[str, Any]]] = {
    "accuracy_score": ("accuracy", {"normalize": True}),
    "balanced_accuracy_score": ("balanced_accuracy", {"adjusted": False}),
    "matthews_corrcoef": ("mcc", {}),
    "precision_score": ("precision", {"average": "binary"}),
    "recall_score": ("recall", {"average": "binary"}),
    "f1_score": ("f1", {"average": "binary"}),
    "roc_auc_score": ("roc_auc", {"average": "macro", "multi_class": "ovr"}),
    "average_precision_score": ("average_precision", {"average": "macro"}),
    "log_loss": ("log_loss", {"normalize": True}),
    "brier_score_loss": ("brier", {}),
    "mean_absolute_error": ("mae", {}),
    "mean_squared_error": ("rmse", {"squared": False}),
    "root_mean_squared_error": ("rmse", {}),
    "mean_absolute_percentage_error": ("mape", {}),
    "r2_score": ("r2", {}),
}
_OF_ONE_CLASS = ("f1_score", "fbeta_score", "precision_score", "recall_score")
_TOLD_APART = ("y_true", "y_pred", "y_score", "y_proba", "y_prob", "pos_label", "sample_weight")


def described(call: Call, value: Any) -> dict[str, Any]:
    """The facts of a `scored` event."""
    options = {name: given for name, given in call.keywords.items() if given is not None}
    metric = _metric(call.name, options)
    number = float(value) if isinstance(value, (float, np.floating)) else None
    if call.name == "mean_squared_error" and options.get("squared", True) and number is not None:
        number = math.sqrt(number)
    return {
        "metric": metric if number is not None else None,
        "value": number,
        "task": "regression"
        if call.function.__module__.endswith("regression")
        else "classification",
        "is_weighted": "sample_weight" in options,
        "positive": _positive(call.name, options),
    }


def _metric(function: str, options: dict[str, Any]) -> str | None:
    others = {name: value for name, value in options.items() if name not in _TOLD_APART}
    for idle in ("zero_division", "squared"):
        others.pop(idle, None)
    if function == "f1_score" and others in ({"average": "macro"}, {"average": "weighted"}):
        return f"f1_{others['average']}"
    metric, usual = _PLAIN.get(function, (None, {}))
    is_usual = all(name in usual and usual[name] == value for name, value in others.items())
    return metric if is_usual else None


def _positive(function: str, options: dict[str, Any]) -> Any:
    is_of_one = function in _OF_ONE_CLASS and options.get("average", "binary") == "binary"
    # Beside a report on both classes, `pos_label=0` only adds the specificity.
    is_usual = is_of_one or function == "classification_report"
    label = options.get("pos_label", 1 if is_usual else None)
    label = label.item() if isinstance(label, np.generic) else label
    return label if type(label) in (bool, int, float, str) else None
