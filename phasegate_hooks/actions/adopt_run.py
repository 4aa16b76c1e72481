"""Gating a repository from one run of its own training command."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from phasegate_hooks.actions import run as run_action
from phasegate_hooks.actions.adopt import Adoption, adopt, refuse_if_scripted
from phasegate_hooks.actions.adoption import answers
from phasegate_hooks.actions.adoption.description import Ask
from phasegate_hooks.actions.record import Recorded, record
from phasegate_hooks.actions.recording import capturing
from phasegate_hooks.actions.recording.request import RecordRequest
from phasegate_hooks.contract.metrics import SCORES
from phasegate_hooks.contract.ml_keys import has_scores, predicted_files, value_at, without_blanks
from phasegate_hooks.contract.results import CheckRun
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.inputs.programs import is_program
from phasegate_hooks.lineage.records import run_records
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.running.masking import masked

_ON_DATA = ("schema", "leakage", "target-leakage", "fit-leakage", "contamination")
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
    # Before an hour of training, and not after it.
    bars = given.get("accept", ())
    answers.accept(bars, given.get("task") or (SCORES if answers.may_name_scores(bars) else None))
    refuse_if_scripted(project, folder)
    name = _name(project, request.command)
    workspace.progress.note(RunWhy.COMMAND_MAY_REPLACE())
    request = request._replace(name=name, capture=Capturing(), is_afresh=True)
    recorded = record(workspace, root, request)
    adoption = adopt(workspace, folder, given, ask, recorded.record)
    if has_scores(adoption.project.builtins.ml):
        # An evaluation fits no model, so there was nothing to capture.
        recorded = recorded._replace(not_captured=None)
    elif recorded.captured and not capturing.is_wanted(adoption.project, name):
        adoption = adoption._replace(notes=[*adoption.notes, RunWhy.CAPTURE_UNUSED()])
    return RunAdoption(recorded, adoption, _first_findings(workspace, adoption.project))


def _name(project: Project, command: Sequence[str]) -> str:
    """That of the record which runs the same script. Otherwise `train`, and then `evaluate`."""
    records = run_records(project.subject, project.root)
    words = masked(command, Path.cwd(), project.subject.repo.root)[0]
    scripts = {*filter(is_program, words)}
    same = (it.name for it in records if it.command == words or scripts.intersection(it.command))
    free = ("train", "evaluate", *(f"step{n}" for n in range(3, len(records) + 2)))
    return next(same, None) or next(it for it in free if all(it != r.name for r in records))


def _first_findings(workspace: Workspace, project: Project) -> list[CheckRun]:
    ml = without_blanks(project.builtins.ml)
    if project.unreadable or not (value_at(ml, "data.train") or has_scores(ml)) or "task" not in ml:
        return []
    has_predictions = bool(predicted_files(ml)) or "predict" in ml
    wanted = [it for it in _ON_DATA if has_predictions or it != "fit-leakage"]
    wanted += _ON_BARS if has_predictions and "accept" in ml else ()
    prefixes = [prefix for prefix, it in project.builtins.files.items() if it["uses"] in wanted]
    return [*run_action.run(workspace, project, sorted(prefixes), Options())] if prefixes else []
