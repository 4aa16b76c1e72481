"""The metrics by name, and the bars that `accept` sets for them."""

import math
import re
from typing import Any, Literal, NamedTuple

from phasegate_hooks.contract.builtins import ML_FILE
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding


class Metric(NamedTuple):
    name: str
    needs: Literal["class", "score", "number"]
    side: Literal["min", "max"] = "min"
    """The bar that it takes: min where more is better."""
    lowest: float = 0
    highest: float = 1

    @property
    def task(self) -> str:
        return "regression" if self.needs == "number" else "classification"

    def gain(self, value: Any, other: Any) -> Any:
        return value - other if self.side == "min" else other - value


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "class"),
        Metric("balanced_accuracy", "class"),
        Metric("precision", "class"),
        Metric("recall", "class"),
        Metric("f1", "class"),
        Metric("f1_macro", "class"),
        Metric("f1_weighted", "class"),
        Metric("mcc", "class", lowest=-1),
        Metric("roc_auc", "score"),
        Metric("average_precision", "score"),
        Metric("log_loss", "score", "max", highest=math.inf),
        Metric("brier", "score", "max", highest=2),
        Metric("mae", "number", "max", highest=math.inf),
        Metric("rmse", "number", "max", highest=math.inf),
        Metric("mape", "number", "max", highest=math.inf),
        Metric("r2", "number", lowest=-math.inf),
    )
}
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


def metric_called(name: str) -> Metric | None:
    """By any of the spellings that reports and model cards use."""
    plain = re.sub(r"[\W_]", "", name.lower()).removesuffix("score")
    return METRICS.get(_SYNONYMS.get(plain, ""))


def bars(job: Job) -> list[Bar]:
    """The first is for the primary metric."""
    accept = job.need("accept")
    found = [_bar(METRICS[name], limits) for name, limits in accept.items()]
    refuse_unsuited(job, [bar.metric for bar in found])
    return found


def refuse_unsuited(job: Job, metrics: list[Metric]) -> None:
    task = job.get("task") or metrics[0].task
    if unsuited := [metric for metric in metrics if metric.task != task]:
        suited = ", ".join(name for name, it in METRICS.items() if it.task == task)
        cause = f"{unsuited[0].name} is a metric for {unsuited[0].task}, but the task is {task}"
        raise Finding(cause, f"correct task in {ML_FILE}, or use one of {suited}")


def _bar(metric: Metric, limits: dict[str, float]) -> Bar:
    fix = f"in {ML_FILE}, write {metric.name}: {{{metric.side}: NUMBER}}"
    if list(limits) != [metric.side]:
        better = "higher" if metric.side == "min" else "lower"
        raise Finding(f"accept.{metric.name} takes only {metric.side}, as {better} is better", fix)
    limit = limits[metric.side]
    if not math.isfinite(limit):
        raise Finding(f"the bar for {metric.name} is not a finite number", fix)
    return Bar(metric, limit)
