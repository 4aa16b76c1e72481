"""The bars under `accept`, checked against the task."""

import math

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.metrics import METRICS, SCORES, Bar, Metric, metric_called
from phasegate_hooks.contract.ml_keys import accepted, has_scores, own_metrics
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, quoted


def bars(job: Job) -> list[Bar]:
    """The first is for the primary metric."""
    accept = job.need("accept")
    _refuse_bad_functions(job)
    found = [_bar(metric, accept[metric.name]) for metric in accepted(job.ml)]
    refuse_unsuited(job, [bar.metric for bar in found])
    return found


def metric_for(job: Job, name: str) -> Metric | None:
    """What a report or a model card means by a name. Given scores are known by their bars."""
    named = accepted(job.ml) if has_scores(job.ml) else own_metrics(job.ml)
    found = next((it for it in named if it.name.casefold() == name.casefold()), None)
    return found or (None if has_scores(job.ml) else metric_called(name))


def refuse_unsuited(job: Job, metrics: list[Metric]) -> None:
    task = job.get("task") or metrics[0].task
    if unsuited := [metric for metric in metrics if metric.task != task]:
        suited = ", ".join(it for it in METRICS if METRICS[it].task == task) or "the given scores"
        cause = f"{unsuited[0].name} is a metric for {unsuited[0].task}, but the task is {task}"
        raise Finding(cause, f"correct task in {ML_FILE}, or use one of {suited}")


def _refuse_bad_functions(job: Job) -> None:
    known = [metric.name for metric in accepted(job.ml)]
    if unknown := [name for name in job.need("accept") if name not in known]:
        cause = f"accept names {quoted(unknown[0])}, which is neither built in nor under metrics"
        raise Finding(cause, f"in {ML_FILE}, correct the name, or give its function under metrics")
    for metric in own_metrics(job.ml):
        if job.need("task") == SCORES:
            cause = f"the function of {metric.name} needs labels, and task: scores has none"
            raise Finding(cause, f"give each item its score, and remove metrics from {ML_FILE}")
        if metric.takes_score and metric.task == "regression":
            cause = f"{metric.name} takes a score, but a regression has only predictions"
            raise Finding(cause, f"in {ML_FILE}, remove takes from metrics.{metric.name}")


def _bar(metric: Metric, limits: dict[str, float]) -> Bar:
    fix = f"in {ML_FILE}, write {metric.name}: {{{metric.side}: NUMBER}}"
    if list(limits) != [metric.side]:
        better = "higher" if metric.side == "min" else "lower"
        raise Finding(f"accept.{metric.name} takes only {metric.side}, as {better} is better", fix)
    limit = limits[metric.side]
    if not math.isfinite(limit):
        raise Finding(f"the bar for {metric.name} is not a finite number", fix)
    return Bar(metric, limit)
