"""No trivial model already meets every bar."""

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.ml.bars import bars
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.splits import Splits


def check(job: Job, report: Report) -> None:
    found = bars(job)
    wanted = [bar.metric for bar in found]
    scoring = Scoring(job, report, Splits(job, "train", "test"), "test", wanted)
    models = scoring.trivial_models()
    for bar in found:
        model, value = scoring.best(bar.metric, models)
        report.measure(f"baseline_{bar.metric.name}", value, split="test")
        report.note(f"{bar.metric.name} {figure(value)} by predicting {model.name}; needs {bar}")
    for model in models:
        if all(bar.is_met(scoring.trivial_value(bar.metric, model)) for bar in found):
            cause = f"always predicting {model.name} meets every bar on {scoring.table.shown}"
            raise Finding(cause, f"in {ML_FILE}, raise a bar, or add one that a constant misses")
    report.summary = f"no trivial model meets every bar on {scoring.table.shown}"
