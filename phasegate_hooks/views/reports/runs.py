"""What a reviewer should know of the runs that were recorded, and of their blind runs."""

import shlex
from collections.abc import Iterator

from phasegate_hooks.actions.report import ProjectReport
from phasegate_hooks.actions.reporting.side import CheckEvidence
from phasegate_hooks.basics.text import counted, some_of
from phasegate_hooks.contract.captures import Remark, capturing_record
from phasegate_hooks.contract.measurements import BLIND, CANDIDATES, CORRECTED, figure
from phasegate_hooks.contract.ml_keys import has_scores, paths_at
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.views.reports.items import Item, quoted

_LABELS = {
    "differs": "Another figure",
    "batches": "Scored in batches",
    "unscored": "No scoring seen",
    "other": "Other scoring",
    "unexplained": "Unexplained",
    "read-labels": "Read test labels",
    "unseen-model": "Model not seen",
}
_FOR_BLIND_TO_JUDGE = ("read-labels", "unseen-model")
_CHANGED = "changed_predictions"
_WITHOUT_BLIND = "Leaks in plain pandas or NumPy steps show only if they leave traces in the rows"
_WITHOUT_CAPTURE = "Training on the test rows, or choosing a model by them, would not show"


def decisions(report: ProjectReport) -> Iterator[Item]:
    for record in report.records:
        yield from _gaps(record)
    for remark in _remarks(report):
        if _needs_decision(report, remark):
            yield _item(remark)._replace(tone="warn")


def captured(report: ProjectReport) -> Iterator[Item]:
    """All that needs no decision."""
    for record in (records := _judged_records(report)):
        yield Item("Captured", f"the splits and predictions are from {shlex.join(record.command)}")
    if _judges_written_predictions(report):
        text = "the predictions are files that the project wrote, so no check saw what was fitted"
        yield Item("Not captured", f"{text}. {_WITHOUT_CAPTURE}", "warn")
    checks = _blind_checks(report)
    yield from (_blind_verdict(report, evidence) for evidence in checks)
    if records and not checks:
        text = f"this project has no blind check, which phasegate adopt adds. {_WITHOUT_BLIND}"
        yield Item("No blind run", text, "warn")
    yield from _choice(report)
    yield from (_item(it) for it in _remarks(report) if not _needs_decision(report, it))


def _gaps(record: RunRecord) -> Iterator[Item]:
    name = f"run record {record.name}"
    if record.assumed:
        yield Item("Assumed", f"{name} was not seen to run: {quoted(record.assumed)}", "warn")
    if record.capture and record.capture.pick:
        text = f"{name} judges {record.capture.pick}, whichever model the run saved"
        yield Item("Picked", text, "warn")
    if record.unpinned:
        yield Item("Not pinned", f"{name} got data from {some_of([*record.unpinned])}", "warn")
    if record.unseen and not record.declared_inputs:
        text = f"{name} ran {some_of([*record.unseen])}, whose inputs were not seen"
        yield Item("Not pinned", text, "warn")


def _judged_records(report: ProjectReport) -> list[RunRecord]:
    keys = "data.train", "data.test", "predictions.test", "predictions.folds"
    names = {*map(capturing_record, paths_at(report.project.builtins.ml, *keys))}
    return [record for record in report.records if record.name in names]


def _judges_written_predictions(report: ProjectReport) -> bool:
    ml = report.project.builtins.ml
    paths = paths_at(ml, "predictions.test", "predictions.folds")
    return not has_scores(ml) and not all(map(capturing_record, paths))


def _remarks(report: ProjectReport) -> list[Remark]:
    return [remark for record in _judged_records(report) for remark in record.remarks]


def _item(remark: Remark) -> Item:
    return Item(_LABELS.get(remark.kind, "Remark"), remark.text)


def _needs_decision(report: ProjectReport, remark: Remark) -> bool:
    if remark.kind in _FOR_BLIND_TO_JUDGE:
        return not any(it.has_passed and _CHANGED in _figures(it) for it in _blind_checks(report))
    return remark.kind != "other"


def _blind_checks(report: ProjectReport) -> list[CheckEvidence]:
    return [it for it in report.findings if it.check.builtin and it.check.builtin.uses == "blind"]


def _blind_verdict(report: ProjectReport, evidence: CheckEvidence) -> Item:
    label, figures = "Blind run", _figures(evidence)
    if not evidence.has_run and not evidence.attested:
        return Item(label, f"not checked here, and not attested. {_WITHOUT_BLIND}", "warn")
    if _CHANGED not in figures:
        how = "was waived" if evidence.has_passed else "fails"
        return Item(label, f"there is no verdict, and the check {how}. {_WITHOUT_BLIND}", "warn")
    if evidence.has_passed and not figures[_CHANGED]:
        text = "no difference when the test labels are hidden"
        return Item(label, f"{text}. It cannot see a choice that a person typed in", "good")
    count = counted(int(figures[_CHANGED]), "prediction changes", "predictions change")
    text, judged = f"{count} when the test labels are hidden", _judged_figures(report)
    for name, value in figures.items():
        if (metric := name.removeprefix(BLIND)) != name:
            start = f" from {figure(judged[metric])}" if metric in judged else ""
            text += f", {metric} goes{start} to {figure(value)}"
    if evidence.has_passed:
        return Item(label, f"{text}, and the check passes", "warn")
    return Item(label, f"{text}, and the check fails", "bad")


def _choice(report: ProjectReport) -> Iterator[Item]:
    figures = _judged_figures(report)
    moves = [
        f"{name} {figure(value)} is corrected to {figure(figures[CORRECTED + name])}"
        for name, value in figures.items()
        if figure(figures.get(CORRECTED + name, value)) != figure(value)
    ]
    if moves and CANDIDATES in figures:
        picked = f"the model was picked from {int(figures[CANDIDATES]):,} on the test rows"
        advice = "Choosing on a validation split avoids that cost"
        yield Item("Best of many", f"{picked}, so {', and '.join(moves)}. {advice}", "warn")


def _judged_figures(report: ProjectReport) -> dict[str, float]:
    judging = (it for it in report.findings if it.check.traits.measures == "bars")
    return next((_figures(it) for it in judging if not it.is_outdated), {})


def _figures(evidence: CheckEvidence) -> dict[str, float]:
    return {it.name: it.value for it in evidence.measurements if not it.slice}
