"""The tasks, their metrics, and the bar that `accept` sets for one."""

import math
import re
from typing import Any, Literal, NamedTuple

SCORES = "scores"


class Metric(NamedTuple):
    name: str
    side: Literal["min", "max"] = "min"
    """The bar that it takes: min where more is better."""
    lowest: float = 0
    highest: float = 1
    is_given: bool = False
    """It is the mean of a score that each item already has."""
    function: str = ""
    """For one of the project's own, as FILE.py:NAME or MODULE:NAME."""
    takes_score: bool = False
    function_task: str = ""

    @property
    def task(self) -> str:
        if self.function:
            return self.function_task
        return next((task for task, metrics in TASKS.items() if self in metrics), SCORES)

    @property
    def file(self) -> str | None:
        place = self.function.rpartition(":")[0]
        return place if place.endswith(".py") else None

    @property
    def command(self) -> list[str]:
        """The arguments with which Python would run its function's module."""
        return [self.file] if self.file else ["-m", self.function.rpartition(":")[0]]

    def gain(self, value: Any, other: Any) -> Any:
        return value - other if self.side == "min" else other - value


TASKS = {
    "classification": (
        *map(Metric, ("accuracy", "balanced_accuracy", "precision", "recall")),
        *map(Metric, ("f1", "f1_macro", "f1_weighted")),
        Metric("mcc", lowest=-1),
        *map(Metric, ("roc_auc", "average_precision")),
        Metric("log_loss", "max", highest=math.inf),
        Metric("brier", "max", highest=2),
    ),
    "regression": (
        *(Metric(name, "max", highest=math.inf) for name in ("mae", "rmse", "mape")),
        Metric("r2", lowest=-math.inf),
    ),
    SCORES: (),
}
"""The module of the same name in `ml/tasks` computes them."""
METRICS = {metric.name: metric for metrics in TASKS.values() for metric in metrics}
_SYNONYMS = {
    "acc": "accuracy",
    "auc": "roc_auc",
    "auroc": "roc_auc",
    "aucroc": "roc_auc",
    "macrof1": "f1_macro",
    "weightedf1": "f1_weighted",
    "matthewscorrelation": "mcc",
    "matthewscorrcoef": "mcc",
    "meanabsoluteerror": "mae",
    "rootmeansquarederror": "rmse",
    "meanabsolutepercentageerror": "mape",
    "rsquared": "r2",
} | {name.replace("_", ""): name for name in METRICS}


class Bar(NamedTuple):
    metric: Metric
    limit: float

    def is_met(self, value: float) -> bool:
        # Rounding must not fail a value that is exactly at the bar.
        return bool(self.metric.gain(value, self.limit) >= -1e-12 * abs(self.limit))

    def __str__(self) -> str:
        return f"{'at least' if self.metric.side == 'min' else 'at most'} {self.limit}"


def given_score(name: str, side: Literal["min", "max"] = "min") -> Metric:
    return Metric(name, side, -math.inf, math.inf, is_given=True)


def metric_called(name: str) -> Metric | None:
    """By any of the spellings that reports and model cards use."""
    plain = re.sub(r"[\W_]", "", name.lower()).removesuffix("score")
    return METRICS.get(_SYNONYMS.get(plain, ""))
