"""The predictions stay the same when the test labels are hidden. It only reads the verdict."""

from phasegate_hooks.contract.blind import BLIND_VERSION, Verdict
from phasegate_hooks.contract.captures import BLIND_FILE, captured_path, capturing_record
from phasegate_hooks.contract.measurements import BLIND, figure
from phasegate_hooks.contract.metrics import METRICS, Metric
from phasegate_hooks.contract.ml_keys import accepted
from phasegate_hooks.ml import captured
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Report, rows

_LIMIT = "it cannot see a choice that a person typed in"


def check(job: Job, report: Report) -> None:
    name = capturing_record(captured.steps_file(job)) or ""
    again, digest = f"run `phasegate blind {name}`", captured.capture(job).digest
    try:
        path = captured_path(name, BLIND_FILE)
        verdict = captured.stored(path, BLIND_VERSION, Verdict.from_json, again)
    except FileNotFoundError:
        verdict = None
    if verdict is None or verdict.capture != digest:
        _without_verdict(job, report, "there has been no blind run of this capture", again)
    elif verdict.outcome == "undecided":
        cause = f"the blind run is undecided: {verdict.details[0]}"
        _without_verdict(job, report, cause, f"mend that, and {again}")
    else:
        _judge(job, report, verdict)


def _without_verdict(job: Job, report: Report, cause: str, fix: str) -> None:
    if reason := job.options["undecided"]:
        report.note(f"Accepted on record: {reason}")
        report.summary = f"{cause}, so a leak in the script's own code may be unseen"
    else:
        report.fail(cause, f"{fix}; or {job.on_record('undecided: REASON')}")


def _judge(job: Job, report: Report, verdict: Verdict) -> None:
    for line in verdict.details:
        report.note(line)
    report.measure("changed_predictions", verdict.changed, split="test")
    barred = accepted(job.ml) or [METRICS[name] for name in verdict.figures][:1]
    for metric in (metric for metric in barred if metric.name in verdict.figures):
        report.measure(f"{BLIND}{metric.name}", verdict.figures[metric.name][1], split="test")
    if verdict.outcome == "same":
        report.summary = f"nothing changes for {rows(verdict.rows)} when the test labels are "
        report.summary += f"hidden; {_LIMIT}"
        return
    found = f"{verdict.changed:,} of {verdict.rows:,} predictions change when the test labels are "
    found += "hidden" if verdict.changed else "hidden, but what they rest on does"
    fix = "compute that from the training rows alone"
    if not barred or barred[0].name not in verdict.figures:
        report.fail(found, fix)
        return
    cost = _cost(barred[0], verdict)
    found += f", and {_move(barred[0], verdict)}"
    if job.options["allow"] and cost <= job.options["allow"]:
        report.summary = f"allowed: {found}"
    else:
        allowance = f"allow: {max(cost, 0) + 0.00005:.4f}" if cost > 0 else "allow: 0.0001"
        report.fail(found, f"{fix}; or {job.on_record(allowance)}")


def _cost(metric: Metric, verdict: Verdict) -> float:
    return float(metric.gain(*verdict.figures[metric.name]))


def _move(metric: Metric, verdict: Verdict) -> str:
    first, blind = verdict.figures[metric.name]
    if figure(first) == figure(blind):
        return f"{metric.name} stays at {figure(first)}"
    way = "falls" if blind < first else "rises"
    return f"{metric.name} {way} from {figure(first)} to {figure(blind)}"
