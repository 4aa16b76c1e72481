"""The model's gain over a rival is more than chance."""

import numpy as np

from phasegate_hooks.contract.builtins import comparison_split
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.ml import intervals, trivial
from phasegate_hooks.ml.bars import bars
from phasegate_hooks.ml.evaluation import Evaluation
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Report
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.bootstrap import Bootstrap

_ROUNDING = 1e-12


def check(job: Job, report: Report) -> None:
    metric, against = bars(job)[0].metric, job.options["against"]
    if (split := comparison_split(job.ml)) == "test":
        report.note("There is no validation split, so this is on test")
    splits = Splits(job, split) if against else Splits(job, "train", split)
    evaluation = Evaluation(job, report, splits, split, [metric])
    ours = evaluation.of_model()
    if against:
        rival, theirs = against, evaluation.of_file(against).narrowed_to(ours)
        ours = ours.narrowed_to(theirs)
        other = evaluation.value(metric, theirs)
    else:
        models = [
            trivial.Trivial(name, it.narrowed_to(ours)) for name, it in trivial.models(evaluation)
        ]
        (name, theirs), other = trivial.best(evaluation, metric, models)
        rival = f"predicting {name}"
    value = evaluation.value(metric, ours)

    bootstrap = Bootstrap(evaluation.groups)
    rivals = bootstrap.replicates(metric.name, theirs, other)
    rivals = rivals if against else np.nan_to_num(rivals)
    gains = metric.gain(bootstrap.replicates(metric.name, ours, value), rivals)
    gain, interval = metric.gain(value, other), bootstrap.interval(gains)
    report.measure(metric.name, value, split=split)
    report.measure(f"baseline_{metric.name}", other, split=split)
    report.measure(f"gain_{metric.name}", gain, split=split, **intervals.ends(interval))
    if interval is None:
        raise intervals.lacking(evaluation, metric.name)
    found = f"{rival} on {split}: {metric.name} {figure(value)} against {figure(other)}, "
    found += f"a gain of {intervals.described(gain, interval)}"
    report.summary = f"the model beats {found}"
    if interval.low <= _ROUNDING * max(abs(value), abs(other)):
        fix = "improve the model" + ", or measure on more rows" * (gain > 0)
        report.fail(f"the model does not clearly beat {found}", fix)
