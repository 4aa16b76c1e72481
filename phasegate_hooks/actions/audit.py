"""Can I trust this number? One run, the gate's checks, and no file in the working tree."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any, NamedTuple

from phasegate_hooks.actions.adoption import answers
from phasegate_hooks.actions.auditing import folder
from phasegate_hooks.actions.auditing.outcome import NAME, Audit, Judged
from phasegate_hooks.actions.recording import blinding, running
from phasegate_hooks.actions.recording.blinding import Blinded
from phasegate_hooks.actions.recording.request import refusal
from phasegate_hooks.contract.captures import captured_path
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.layout import PHASES_FILE
from phasegate_hooks.contract.ml_keys import has_scores, value_at
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.running.privacy.recorded_command import masked
from phasegate_hooks.watching import last_runs, runs
from phasegate_hooks.watching.run_files import RunFiles
from phasegate_hooks.watching.runs import Run

_NO_RECORD = ""
"""The name under which its run is kept, so that no record's last run is replaced."""


class AuditRequest(NamedTuple):
    command: Sequence[str]
    """Empty to go by the last run."""
    given: Mapping[str, Any]
    """The flags, by the keys of ml.yml that they stand for."""
    capture: Capturing
    blind: bool | None
    """None leaves it to how long and how harmless the first run was."""
    keeps_stdout: bool


def audit(here: Path, request: AuditRequest, progress: Progress) -> Audit:
    answers.accept_before_run(request.given.get("accept", ()), None)
    with folder.repository(here, request.command) as (repo, is_own):
        workspace = Workspace(repo, progress)
        root = workspace.relative(here)
        run = None if request.command else runs.latest_run(repo, root)
        if not request.command and not run:
            raise refusal(RunWhy.NOTHING_RAN(command="audit"))
        with last_runs.exclusive(repo, root, run.name if run else _NO_RECORD):
            run = run or _run(workspace, root, request)
            try:
                return _judge(workspace, run, request, is_kept=is_own)
            except RefusalError as error:
                error.steps += () if is_own else (RunWhy.NOT_KEPT(),)
                raise


def _run(workspace: Workspace, root: str, request: AuditRequest) -> Run:
    repo = workspace.repo
    words, is_masked = masked(request.command, repo.root / root, repo.root)
    place = last_runs.folder_of(repo, root, _NO_RECORD)
    run = Run(place, repo.root, [*words], is_masked, ".", True, name=_NO_RECORD, root=root)
    run.asked = {"flags": dict(request.given), "capture": request.capture}
    workspace.progress.announce(RunWhy.COMMAND_MAY_REPLACE())
    loading = Thread(target=_load_checks)
    loading.start()
    try:
        running.watch(workspace, run, request.command, to_stderr=request.keeps_stdout)
    finally:
        loading.join()
    return run


def _load_checks() -> None:
    """NumPy and DuckDB take half a second, which passes while the command runs."""
    for module in ("describing", "checking"):
        import_module(f"{__package__}.auditing.{module}")


def _judge(workspace: Workspace, run: Run, request: AuditRequest, *, is_kept: bool) -> Audit:
    from phasegate_hooks.actions.auditing import checking, describing

    disk, progress = WorkingTree(workspace.repo), workspace.progress
    records, seen = Records(disk, run.root), RunFiles(run, disk, run.root)
    if not request.command and (changed := seen.changed_since()):
        path = records.name(changed[0])
        raise refusal(RunWhy.CHANGED_SINCE_RUN(path=path, name=NAME))
    given = {**run.asked.get("flags", {}), **request.given}
    wanted = request.capture.after(Capturing(*run.asked.get("capture", ())))
    with TemporaryDirectory(dir=run.folder) as name:
        with progress.working(RunWhy.AUDITING(what="what the command did"), str):
            judged = describing.describe(records, run, seen, given, wanted, Path(name))
        checker = checking.Checker(judged, Path(name), progress)
        checks = [*checker.all()]
        blinded = _blind(workspace, run, judged, wanted, request.blind)
        if blinded.verdict:
            checks.append(checker.blind(blinded.verdict))
        figures = [*checker.figures(checks, blinded.verdict)]
        candidates = checker.candidates(checks)
    if run.name == _NO_RECORD:
        run.asked = {"flags": given, "capture": wanted}
        run.save()
    limits, doubts = [*_limits(judged, seen)], list[Reason]()
    if not judged.capture and not has_scores(judged.ml):
        doubts.append(RunWhy.TRAINING_UNSEEN())
    elif judged.capture and not blinded.verdict and request.blind is False:
        limits.insert(0, RunWhy.BLIND_DECLINED())
    elif judged.capture and not blinded.verdict:
        doubts += (RunWhy.BLIND_NOT_STARTED(**dict(note.facts)) for note in blinded.notes)
    return Audit(
        run.command,
        judged.account,
        judged.capture.remarks if judged.capture else (),
        checks,
        figures,
        candidates,
        doubts,
        limits,
        is_kept,
        is_gated=(run.top / run.root / PHASES_FILE).exists(),
    )


def _blind(
    workspace: Workspace, run: Run, judged: Judged, wanted: Capturing, is_asked: bool | None
) -> Blinded:
    if not judged.capture:
        return Blinded()
    name, tables = NAME, judged.folder / captured_path(NAME)
    blinded = blinding.by_itself(
        workspace, run, tables, wanted, name=name, ml=judged.ml, no_blind=is_asked is not None
    )
    is_decided = blinded.verdict and blinded.verdict.outcome != "undecided"
    if is_asked and not is_decided:
        return blinding.blind(workspace, run, tables, wanted, name=name, ml=judged.ml)
    return blinded


def _limits(judged: Judged, seen: RunFiles) -> Iterator[Reason]:
    if has_scores(judged.ml):
        has_train = value_at(judged.ml, "data.train") and value_at(judged.ml, "data.test")
        yield RunWhy.SCORER_UNCHECKED(has_train=has_train)
        return
    yield RunWhy.EARLIER_CHOICES_UNSEEN()
    if not value_at(judged.ml, "columns.group"):
        yield RunWhy.GROUPS_UNCHECKED()
    if not value_at(judged.ml, "columns.time"):
        yield RunWhy.TIME_UNCHECKED()
    if programs := seen.unseen():
        yield RunWhy.PROGRAMS_UNAUDITED(programs=programs)
