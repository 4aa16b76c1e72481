"""Gating a repository from one run of its own training command."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from phasegate_hooks.actions import run as run_action
from phasegate_hooks.actions.adopt import Adoption, adopt, refuse_if_scripted, refuse_if_unreadable
from phasegate_hooks.actions.adoption import answers, succession
from phasegate_hooks.actions.adoption.description import Ask
from phasegate_hooks.actions.record import Recorded, record, with_blind_run
from phasegate_hooks.actions.recording import capturing
from phasegate_hooks.actions.recording.request import RecordRequest, refusal
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.ml_keys import (
    SPLITS,
    has_scores,
    predicted_files,
    value_at,
    without_blanks,
)
from phasegate_hooks.contract.results import CheckRun
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.inputs.programs import is_program
from phasegate_hooks.lineage.records import run_records
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.running.privacy.recorded_command import masked
from phasegate_hooks.watching import last_runs, runs

_ON_DATA = ("schema", "leakage", "target-leakage", "contamination")
_ON_PREDICTIONS = ("fit-leakage",)
_ON_BARS = ("baseline", "beats-baseline", "metrics")


class RunAdoption(NamedTuple):
    recorded: Recorded
    adoption: Adoption
    runs: Sequence[CheckRun]
    """Of the checks that have all that they need."""


def adopt_run(
    workspace: Workspace,
    folder: Path,
    given: Mapping[str, Any],
    ask: Ask | None,
    request: RecordRequest,
) -> RunAdoption:
    project = workspace.on_disk(root := workspace.relative(folder))
    refuse_if_scripted(project, folder)
    refuse_if_unreadable(project)
    request = request._replace(capture=request.capture or Capturing(), is_afresh=True)
    if request.last_run:
        given, request = _from_last_run(workspace, project, given, request)
    else:
        _check_flags(project, folder, given)
        words = masked(request.command, Path.cwd(), workspace.repo.root)[0]
        request = request._replace(name=_name(project, words))
        workspace.progress.announce(RunWhy.COMMAND_MAY_REPLACE())
    asked = {"flags": dict(given), "capture": request.capture}
    recorded = record(workspace, root, request._replace(asked=asked))
    try:
        adoption = adopt(workspace, folder, given, ask, recorded.whole)
    except RefusalError as error:
        error.steps += (RunWhy.TRAINED_ALREADY(),)
        raise
    project = adoption.project
    # It names the outputs that ml.yml has just come to depend on.
    stored = (made for made in run_records(project.subject, root) if made.name == request.name)
    recorded = recorded._replace(record=next(stored))
    has_results = has_scores(project.builtins.ml) or predicted_files(project.builtins.ml)
    if has_results and not succession.follows_judged(project, recorded.record):
        # An evaluation fits no model, and a script that writes its predictions needs no capture.
        recorded = recorded._replace(not_captured=None)
    if recorded.captured and not capturing.is_wanted(project, request.name):
        adoption = adoption._replace(notes=[*adoption.notes, RunWhy.CAPTURE_UNUSED()])
    recorded = with_blind_run(workspace, root, recorded, no_blind=request.no_blind)
    checks = [*_first_findings(workspace, project), *recorded.blind]
    return RunAdoption(recorded._replace(blind=()), adoption, checks)


def _check_flags(project: Project, folder: Path, given: Mapping[str, Any]) -> None:
    """Before an hour of training, and not after it."""
    task = given.get("task") or without_blanks(project.builtins.ml).get("task")
    answers.accept_before_run(given.get("accept", ()), task)
    for key in ("model", *(f"data.{split}" for split in SPLITS)):
        if key in given:
            answers.path(given[key], Path.cwd(), folder)


def _from_last_run(
    workspace: Workspace, project: Project, given: Mapping[str, Any], request: RecordRequest
) -> tuple[Mapping[str, Any], RecordRequest]:
    """With what was asked then, unless it is asked otherwise now."""
    repo, root = workspace.repo, project.root
    if not (run := runs.latest_run(repo, root)):
        raise refusal(RunWhy.NOTHING_RAN(command="adopt"))
    name = run.name or _name(project, run.command)
    if not run.name:
        with last_runs.exclusive(repo, root, ""), last_runs.exclusive(repo, root, name):
            runs.rename(repo, run, name)
    assert request.capture is not None
    capture = request.capture.after(Capturing(*run.asked.get("capture", ())))
    return {**run.asked.get("flags", {}), **given}, request._replace(name=name, capture=capture)


def _name(project: Project, command: Sequence[str]) -> str:
    """That of the record which runs the same script. Otherwise `train`, and then `evaluate`."""
    records = run_records(project.subject, project.root)
    scripts = {*filter(is_program, command)}
    for earlier in records:
        if earlier.command == tuple(command) or scripts.intersection(earlier.command):
            return earlier.name
    taken = {earlier.name for earlier in records}
    names = ("train", "evaluate", *(f"step{n}" for n in range(3, len(records) + 2)))
    return next(name for name in names if name not in taken)


def _first_findings(workspace: Workspace, project: Project) -> list[CheckRun]:
    ml = without_blanks(project.builtins.ml)
    if project.unreadable or not (value_at(ml, "data.train") or has_scores(ml)) or "task" not in ml:
        return []
    wanted = [*_ON_DATA]
    if predicted_files(ml) or "predict" in ml:
        wanted += (*_ON_PREDICTIONS, *(_ON_BARS if "accept" in ml else ()))
    checks = project.builtins.files
    prefixes = sorted(prefix for prefix, check in checks.items() if check["uses"] in wanted)
    return [*run_action.run(workspace, project, prefixes, Options())] if prefixes else []
