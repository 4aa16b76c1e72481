"""The model's gain over a rival is more than chance."""

from typing import NamedTuple

import numpy as np

from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.contract.ml_keys import comparison_split, lag_of
from phasegate_hooks.ml import forecasts, intervals
from phasegate_hooks.ml.bars import bars
from phasegate_hooks.ml.correction import ADVICE, Correction, Estimate
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.layouts.reading import Layout
from phasegate_hooks.ml.report import Report, rows
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.metrics import Outcomes
from phasegate_hooks.ml.tasks.task import TrivialModel

_ROUNDING = 1e-12


class Rival(NamedTuple):
    name: str
    outcomes: Outcomes
    value: float
    is_trivial: bool = False


def check(job: Job, report: Report) -> None:
    barred = [bar.metric for bar in bars(job)]
    if (split := comparison_split(job.ml)) == "test":
        report.note("There is no validation split to compare on, so this is on test")
    metric, (scoring, ours, rivals) = barred[0], _contest(job, report, split, barred[0])
    value = scoring.value(metric, ours)
    report.measure(metric.name, value, split=split)
    luck = Correction(report, scoring, barred).measure(metric, Estimate(value)) or 0
    corrected = f" (corrected {figure(Estimate(value).less(luck, metric).value)})" if luck else ""
    bootstrap = scoring.bootstrap()
    replicates = bootstrap.replicates(metric.name, ours, value)
    for rival in rivals:
        theirs = bootstrap.replicates(metric.name, rival.outcomes, rival.value)
        theirs = np.nan_to_num(theirs) if rival.is_trivial else theirs
        interval = bootstrap.interval(metric.gain(replicates, theirs) - luck)
        gain = metric.gain(value, rival.value) - luck
        found = f"{rival.name} on {split}: {metric.name} {figure(value)}{corrected} against "
        found += f"{figure(rival.value)}, a gain of {intervals.described(gain, interval)}"
        if rival is rivals[0]:
            report.measure(f"baseline_{metric.name}", rival.value, split=split)
            report.measure(f"gain_{metric.name}", gain, split=split, **intervals.ends(interval))
            report.summary = f"the model beats {found}"
        if interval is None:
            raise intervals.lacking(scoring, metric.name)
        if interval.low <= _ROUNDING * max(abs(value), abs(rival.value)):
            fix = "improve the model, or measure on more rows" if gain > 0 else "improve the model"
            report.fail(
                f"the model does not clearly beat {found}", f"{ADVICE}, or {fix}" if luck else fix
            )
            return
    is_against_mean = rivals[0].is_trivial and metric.task == "regression"
    if is_against_mean and forecasts.is_split_in_time(job, scoring):
        report.summary += (
            ". That is easy for a forecast: compare it with the target N rows earlier, by "
            f"against: {{lag: N}} in {job.file}"
        )


def _contest(
    job: Job, report: Report, split: str, metric: Metric
) -> tuple[Scoring, Outcomes, list[Rival]]:
    """The model's outcomes, and those that it must beat. The first of them is measured."""
    against, steps = job.options["against"], lag_of(job.options["against"])
    if against and not steps:
        scoring = Scoring(job, report, Splits(job, split), split, [metric])
        layout = Layout.of("against" if isinstance(against, str) else "options.against", against)
        ours = scoring.of_model()
        theirs = scoring.of_rival(layout).narrowed_to(ours)
        rival = Rival(layout.given["path"], theirs, scoring.value(metric, theirs))
        return scoring, ours.narrowed_to(theirs), [rival]
    earlier = forecasts.history(job, split) if steps else ["train"]
    splits = Splits(job, *dict.fromkeys([*earlier, split]))
    scoring = Scoring(job, report, splits, split, [metric])
    lag = forecasts.Lag(job, report, scoring, steps) if steps else None
    ours = scoring.of_model()
    models = [TrivialModel(name, it.narrowed_to(ours)) for name, it in scoring.trivial_models()]
    best, value = scoring.best(metric, models)
    rivals = [Rival(f"predicting {best.name}", best.outcomes, value, is_trivial=True)]
    if lag:
        # The trivial model stays a rival, so that asking for a lag loosens nothing.
        theirs = lag.outcomes().narrowed_to(ours)
        rivals.insert(
            0, Rival(f"the target {rows(steps)} earlier", theirs, scoring.value(metric, theirs))
        )
    return scoring, ours, rivals
