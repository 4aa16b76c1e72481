"""No trivial model already meets every bar."""

from phasegate_hooks.contract.builtins import ML_FILE
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.ml import trivial
from phasegate_hooks.ml.bars import bars
from phasegate_hooks.ml.evaluation import Evaluation
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report
from phasegate_hooks.ml.splits import Splits


def check(job: Job, report: Report) -> None:
    found = bars(job)
    wanted = [bar.metric for bar in found]
    evaluation = Evaluation(job, report, Splits(job, "train", "test"), "test", wanted)
    models = list(trivial.models(evaluation))
    for bar in found:
        model, value = trivial.best(evaluation, bar.metric, models)
        report.measure(f"baseline_{bar.metric.name}", value, split="test")
        report.note(f"{bar.metric.name} {figure(value)} by predicting {model.name}; needs {bar}")
    for model in models:
        if all(bar.is_met(trivial.value(evaluation, bar.metric, model)) for bar in found):
            cause = f"always predicting {model.name} meets every bar on {evaluation.table.shown}"
            raise Finding(cause, f"in {ML_FILE}, raise a bar, or add one that a constant misses")
    report.summary = f"no trivial model meets every bar on {evaluation.table.shown}"
