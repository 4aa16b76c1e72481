"""The bars suit the task, and each can be both met and missed."""

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.bars import bars
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Report


def check(job: Job, report: Report) -> None:
    job.need("task")
    found = bars(job)
    for bar in found:
        metric = bar.metric
        outcomes = {bar.is_met(metric.lowest), bar.is_met(metric.highest)}
        if len(outcomes) == 1:
            who = "every" if outcomes == {True} else "no"
            span = f"{metric.name} runs from {metric.lowest} to {metric.highest}"
            cause = f"{who} model has a {metric.name} of {bar}"
            report.fail(cause, f"set another bar in {ML_FILE}: {span}")
    report.summary = "accepted at: " + ", ".join(f"{bar.metric.name} {bar}" for bar in found)
