"""No step that led to the judged predictions learnt from the test rows."""

import json
from pathlib import Path

from phasegate_hooks.contract.captures import STEPS_VERSION, Capture, CapturedStep, capturing_record
from phasegate_hooks.contract.check_inputs import captured_steps
from phasegate_hooks.contract.errors import MOVE_THE_PIN
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.text import counted
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, quoted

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
    "resamples": (
        "resampled before the test rows were held out",
        "resample the training rows alone, or use imbalanced-learn's pipeline",
    ),
    "features": ("was fitted on the features of test rows", _ON_TRAIN),
}


def check(job: Job, report: Report) -> None:
    steps, leaking = [it for it in _capture(job).steps if it.role in _FINDINGS], 0
    for step in steps:
        key = f"{step.name}:early-stopping" if step.role == "early-stopping" else step.name
        cause, fix = _FINDINGS[step.role]
        if step.is_on_test is None:
            cause = "was fitted on rows that could not be traced, so they may be test rows"
        found = f"{step.name} ({step.place}) {cause}"
        if step.is_on_test is False:
            continue
        if key in job.options["except"]:
            report.note(f"Excepted: {found}")
        elif _is_minor(job, step):
            report.note(
                f"{found}. That seldom changes a result, so it fails only with strict: true"
            )
        else:
            leaking += 1
            report.fail(found, f"{fix}; or {job.on_record(f'except: [{quoted(key)}]')}")
    report.measure("leaking_steps", leaking)
    report.summary = f"no leak in the {counted(len(steps), 'fitted step')} behind the predictions; "
    report.summary += "steps written in plain pandas or NumPy are not seen"


def _is_minor(job: Job, step: CapturedStep) -> bool:
    return step.role == "features" and not job.options["strict"]


def _capture(job: Job) -> Capture:
    if not (paths := captured_steps(job.options, job.ml).required):
        cause = f"fit-leakage reads a captured run, and the predictions in {ML_FILE} come from none"
        fix = f"run `phasegate adopt -- COMMAND`, or take {job.file} out with `phasegate amend`"
        raise Finding(cause, fix)
    path = str(paths[0])
    again = f"run `phasegate record {capturing_record(path)}`"
    try:
        value = json.loads(Path(path).read_bytes())
        if value["version"] > STEPS_VERSION:
            raise Finding(f"{path} is from a newer phasegate", MOVE_THE_PIN)
        return Capture.from_json(value)
    except FileNotFoundError:
        raise Finding(f"{path} is absent", again) from None
    except (ValueError, KeyError, TypeError):
        raise Finding(f"{path} is not as phasegate wrote it", again) from None
