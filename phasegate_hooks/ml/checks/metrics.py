"""Every bar holds, for metrics computed from the test predictions and labels."""

import math
from functools import partial

from phasegate_hooks.contract.measurements import POOLED, UNSCORED, figure
from phasegate_hooks.contract.metrics import Bar, Metric
from phasegate_hooks.ml import identity, intervals
from phasegate_hooks.ml.bars import bars, metric_for, refuse_unsuited
from phasegate_hooks.ml.correction import ADVICE, Correction, Estimate
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.scoring import LeftOut, Scoring
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.folds import FoldOutcomes
from phasegate_hooks.ml.stats.metrics import Outcomes
from phasegate_hooks.ml.stats.scores import bounded


def check(job: Job, report: Report) -> None:
    by_metric = {bar.metric: bar for bar in bars(job)}
    claimed = []
    if file := job.options["reported"]:
        from phasegate_hooks.ml.reported import reported  # It loads PyYAML.

        claimed = reported(file, partial(metric_for, job))
    wanted = list(dict.fromkeys([*by_metric, *(claim.metric for claim in claimed)]))
    refuse_unsuited(job, wanted)
    scoring = Scoring(job, report, Splits(job, "test"), "test", wanted)
    outcomes, table = scoring.of_model(), scoring.table
    report.sighting = identity.sighting(scoring.splits, scoring.predictions)
    if scoring.left_out:
        _judge_left_out(job, report, scoring.left_out)
    if (size := scoring.size) < job.options["minRows"]:
        cause = f"{table.shown} has {rows(size)}, fewer than minRows ({job.options['minRows']})"
        raise Finding(cause, f"test on more, or {job.on_record(f'minRows: {size}')}")
    values = {metric: scoring.value(metric, outcomes) for metric in wanted}
    bootstrap = scoring.bootstrap()
    correction, figures = Correction(report, scoring, [*by_metric]), []

    def estimate(metric: Metric, outcomes: Outcomes, value: float) -> Estimate:
        job.show(f"resampling {metric.name}")
        return Estimate(value, bootstrap.interval_of(bounded(metric, outcomes), outcomes, value))

    for metric, value in values.items():
        found = estimate(metric, outcomes, value)
        report.measure(metric.name, value, split="test", **intervals.ends(found.interval))
        if not (bar := by_metric.get(metric)):
            continue
        luck = correction.measure(metric, found) or 0
        corrected = f" (corrected {figure(found.less(luck, metric).value)})" if luck else ""
        figures.append(f"{metric.name} {figure(value)}{corrected}")
        is_met = _judge(job, report, scoring, bar, "on test", found, luck)
        if is_met and isinstance(outcomes, FoldOutcomes):
            # In the mean, a few small and easy folds can outweigh most of the rows.
            pooled = estimate(metric, outcomes.pooled, scoring.value(metric, outcomes.pooled))
            if not _judge(job, report, scoring, bar, "with all folds pooled", pooled, luck):
                ends = intervals.ends(pooled.interval)
                report.measure(POOLED + metric.name, pooled.value, split="test", **ends)
    for claim in claimed:
        claim.judge(report, scoring.reportable(claim.metric, outcomes), "test")
    report.summary = f"every bar holds on {rows(size)} of {table.shown}: {', '.join(figures)}"


def _judge_left_out(job: Job, report: Report, left_out: LeftOut) -> None:
    report.measure(UNSCORED, left_out.rows, split="test")
    if (share := left_out.rows / left_out.total) > job.options["unscored"]:
        waiver = job.on_record(f"unscored: {math.ceil(1000 * share) / 1000}")
        report.fail(str(left_out), f"score every held-out row, or {waiver}", left_out.where)


def _judge(
    job: Job, report: Report, scoring: Scoring, bar: Bar, where: str, found: Estimate, luck: float
) -> bool:
    """Gives whether the bar holds."""
    said, improve = f"{bar.metric.name} {where} is {found}", "improve the model"
    if luck:
        said = f"{bar.metric.name} {where} is {figure(found.value)}, and corrected for the choice "
        found, improve = found.less(luck, bar.metric), f"{improve}, {ADVICE}"
        said += f"among candidates it is {found}"
    value, interval = found
    if not bar.is_met(value):
        fix = f"{improve}, or move the bar on record with phasegate amend"
        report.fail(f"{said}, but must be {bar}", fix)
    elif job.options["bound"] != "interval" or (interval and all(map(bar.is_met, interval))):
        report.note(f"{said}; needs {bar}")
        return True
    elif interval:
        fix = f"{improve}, test on more rows, or {job.on_record('bound: value')}"
        report.fail(f"{said}, but the whole interval must be {bar}", fix)
    else:
        report.findings.append(intervals.lacking(scoring, bar.metric.name))
    return False
