"""`phasegate blind`: the blind run of a recorded command."""

from collections.abc import Sequence
from typing import NamedTuple

from phasegate_hooks.actions import run as run_action
from phasegate_hooks.actions.recording import blinding, capturing
from phasegate_hooks.actions.recording.request import refusal
from phasegate_hooks.contract.blind import Verdict
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.captures import STEPS_FILE, captured_path
from phasegate_hooks.contract.results import CheckRun
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.lineage.records import run_records
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.watching import last_runs, runs
from phasegate_hooks.watching.run_files import RunFiles


class BlindRun(NamedTuple):
    name: str
    verdict: Verdict
    checks: Sequence[CheckRun]
    """Those of the project that read the verdict."""


def blind(workspace: Workspace, project: Project, name: str | None) -> BlindRun:
    """Without a `name`, of the record whose capture ml.yml names."""
    repo, root = workspace.repo, project.root
    captured = [record for record in run_records(project.subject, root) if record.capture]
    judged = (record for record in captured if capturing.is_wanted(project, record.name))
    record = next((r for r in captured if r.name == name) if name else judged, None)
    if not record or not record.capture:
        raise refusal(CaptureWhy.BLIND_NEEDS_CAPTURE(known=[record.name for record in captured]))
    name, folder = record.name, repo.root / root / captured_path(record.name)
    with last_runs.exclusive(repo, root, name):
        run = runs.last_run(repo, root, name)
        if not run or not run.captures or not (folder / STEPS_FILE).exists():
            raise refusal(CaptureWhy.BLIND_NEEDS_NOTES(name=name))
        if changed := RunFiles(run, WorkingTree(repo), root).changed_since():
            raise refusal(RunWhy.CHANGED_SINCE_RUN(path=changed[0], name=name))
        ml = project.builtins.ml
        verdict, _ = blinding.blind(workspace, run, folder, record.capture, name=name, ml=ml)
    assert verdict
    return BlindRun(name, verdict, checks_of_verdict(workspace, root))


def checks_of_verdict(workspace: Workspace, root: str) -> list[CheckRun]:
    project = workspace.on_disk(root)
    prefixes = [prefix for prefix, own in project.builtins.files.items() if own["uses"] == "blind"]
    return [*run_action.run(workspace, project, prefixes, Options())] if prefixes else []
