"""Nothing that may have led to the judged predictions learnt from the test rows."""

from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.captures import CapturedStep
from phasegate_hooks.ml import captured
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Report, quoted

_ON_TRAIN = "fit it on the training rows alone, or put it in a pipeline"
# By role: what went wrong, and the way to mend it.
_FINDINGS = {
    "model": (
        "was fitted on the rows that it was scored on",
        "score it on rows that were held out",
    ),
    "base": (
        "was fitted on test rows, and the judged model builds on it",
        "fit it on the training rows alone, and from scratch in each fold",
    ),
    "early-stopping": ("stopped early by the test rows", "stop by a part of the training rows"),
    "labels": ("was fitted on the labels of test rows", _ON_TRAIN),
    "chooses": (
        "made its choice by the labels of test rows, before they were predicted",
        "give it the training rows alone",
    ),
    "selects": (
        "rated columns by the labels of test rows, and the judged model lacks some of them",
        "rate the columns on the training rows alone",
    ),
    "resamples": (
        "resampled before the test rows were held out",
        "resample the training rows alone, or use imbalanced-learn's pipeline",
    ),
    "resamples-test": ("resampled the test rows", "score the test rows as they are"),
    "train-mode": (
        "was in training mode when the test rows were predicted",
        "call the model's eval() before it predicts",
    ),
    "features": ("was fitted on the features of test rows", _ON_TRAIN),
}
_ONLY_NAMED = ("other", "cross-validation")
_EXCEPTED_APART = ("early-stopping", "train-mode")


def check(job: Job, report: Report) -> None:
    every_step = captured.capture(job).steps
    steps, leaking = [step for step in every_step if step.role in _FINDINGS], set[object]()
    for step in (step for step in steps if step.is_on_test is not False):
        key = f"{step.name}:{step.role}" if step.role in _EXCEPTED_APART else step.name
        cause, fix = _FINDINGS[step.role]
        if step.is_on_test is None:
            cause = "was fitted on rows that could not be traced, so they may be test rows"
        found = f"{step.name} ({step.place}) {cause}"
        if key in job.options["except"]:
            report.note(f"Excepted: {found}")
        elif _is_minor(job, step):
            report.note(
                f"{found}. That seldom changes a result, so it fails only with strict: true"
            )
        elif (key, step.place) not in leaking:
            leaking.add((key, step.place))
            report.fail(found, f"{fix}; or {job.on_record(f'except: [{quoted(key)}]')}")
    for step in (step for step in every_step if step.role in _ONLY_NAMED):
        read = "read" if step.is_on_test else "may have read"
        report.note(f"{step.name} ({step.place}) {read} test labels, which only `blind` can judge")
    report.measure("leaking_steps", len(leaking))
    report.summary = f"no leak in the {counted(len(steps), 'fitted step')} behind the predictions; "
    report.summary += "steps written in plain pandas or NumPy are left to `blind`"


def _is_minor(job: Job, step: CapturedStep) -> bool:
    return step.role == "features" and not job.options["strict"]
