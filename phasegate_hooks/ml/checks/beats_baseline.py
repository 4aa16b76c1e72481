"""The model's gain over a rival is more than chance."""

import numpy as np

from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.contract.ml_keys import comparison_split
from phasegate_hooks.ml import intervals
from phasegate_hooks.ml.bars import bars
from phasegate_hooks.ml.correction import ADVICE, Correction, Estimate
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Report
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.bootstrap import Bootstrap
from phasegate_hooks.ml.tasks.task import TrivialModel

_ROUNDING = 1e-12


def check(job: Job, report: Report) -> None:
    barred, against = [bar.metric for bar in bars(job)], job.options["against"]
    metric = barred[0]
    if (split := comparison_split(job.ml)) == "test":
        report.note("There is no validation split to compare on, so this is on test")
    splits = Splits(job, split) if against else Splits(job, "train", split)
    scoring = Scoring(job, report, splits, split, [metric])
    ours = scoring.of_model()
    if against:
        rival, theirs = against, scoring.of_rival(against).narrowed_to(ours)
        ours = ours.narrowed_to(theirs)
        other = scoring.value(metric, theirs)
    else:
        models = [TrivialModel(name, it.narrowed_to(ours)) for name, it in scoring.trivial_models()]
        (name, theirs), other = scoring.best(metric, models)
        rival = f"predicting {name}"
    value = scoring.value(metric, ours)

    scoring.note_on_interval()
    bootstrap = Bootstrap(scoring.groups)
    rivals = bootstrap.replicates(metric.name, theirs, other)
    rivals = rivals if against else np.nan_to_num(rivals)
    report.measure(metric.name, value, split=split)
    luck = Correction(report, scoring, barred).measure(metric, Estimate(value)) or 0
    gains = metric.gain(bootstrap.replicates(metric.name, ours, value), rivals) - luck
    gain, interval = metric.gain(value, other) - luck, bootstrap.interval(gains)
    report.measure(f"baseline_{metric.name}", other, split=split)
    report.measure(f"gain_{metric.name}", gain, split=split, **intervals.ends(interval))
    if interval is None:
        raise intervals.lacking(scoring, metric.name)
    corrected = f" (corrected {figure(Estimate(value).less(luck, metric).value)})" if luck else ""
    found = (
        f"{rival} on {split}: {metric.name} {figure(value)}{corrected} against {figure(other)}, "
    )
    found += f"a gain of {intervals.described(gain, interval)}"
    report.summary = f"the model beats {found}"
    if interval.low <= _ROUNDING * max(abs(value), abs(other)):
        fix = "improve the model, or measure on more rows" if gain > 0 else "improve the model"
        report.fail(
            f"the model does not clearly beat {found}", f"{ADVICE}, or {fix}" if luck else fix
        )
