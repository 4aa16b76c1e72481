"""Every bar holds, for metrics computed from the test predictions and labels."""

from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.ml import claims, intervals
from phasegate_hooks.ml.bars import Bar, bars, refuse_unsuited
from phasegate_hooks.ml.evaluation import Evaluation
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.bootstrap import Bootstrap, Interval


def check(job: Job, report: Report) -> None:
    by_metric = {bar.metric: bar for bar in bars(job)}
    claimed = claims.reported(file) if (file := job.options["reported"]) else []
    wanted = list(dict.fromkeys([*by_metric, *(claim.metric for claim in claimed)]))
    refuse_unsuited(job, wanted)
    evaluation = Evaluation(job, report, Splits(job, "test"), "test", wanted)
    outcomes, table = evaluation.of_model(), evaluation.table
    if table.size < job.options["minRows"]:
        cause = (
            f"{table.shown} has {rows(table.size)}, fewer than minRows ({job.options['minRows']})"
        )
        raise Finding(cause, f"test on more, or {job.on_record(f'minRows: {table.size}')}")
    values = {metric: evaluation.value(metric, outcomes) for metric in wanted}
    bootstrap = Bootstrap(evaluation.groups)
    for metric, value in values.items():
        job.show(f"resampling {metric.name}")
        interval = bootstrap.interval(bootstrap.replicates(metric.name, outcomes, value))
        report.measure(metric.name, value, split="test", **intervals.ends(interval))
        if bar := by_metric.get(metric):
            _judge(job, report, evaluation, bar, value, interval)
    for claim in claimed:
        claim.judge(report, values[claim.metric], "test")
    figures = ", ".join(f"{metric.name} {figure(values[metric])}" for metric in by_metric)
    report.summary = f"every bar holds on {rows(table.size)} of {table.shown}: {figures}"


def _judge(
    job: Job,
    report: Report,
    evaluation: Evaluation,
    bar: Bar,
    value: float,
    interval: Interval | None,
) -> None:
    found = f"{bar.metric.name} on test is {intervals.described(value, interval)}"
    if not bar.is_met(value):
        fix = "improve the model, or move the bar on record with phasegate amend"
        report.fail(f"{found}, but must be {bar}", fix)
    elif job.options["bound"] != "interval" or (interval and all(map(bar.is_met, interval))):
        report.note(f"{found}; needs {bar}")
    elif interval:
        fix = f"improve the model, test on more rows, or {job.on_record('bound: value')}"
        report.fail(f"{found}, but the whole interval must be {bar}", fix)
    else:
        report.findings.append(intervals.lacking(evaluation, bar.metric.name))
