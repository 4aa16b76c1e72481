"""Making the blind run of a capture, and keeping its verdict."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.actions.recording import capturing
from phasegate_hooks.basics.writing import write_durably
from phasegate_hooks.contract.blind import Verdict
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.captures import BLIND_FILE
from phasegate_hooks.contract.keys import Document
from phasegate_hooks.contract.ml_keys import paths_at, value_at
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.runs import Capturing, names_in
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.lineage.records import run_records
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.watching.run_files import RunFiles
from phasegate_hooks.watching.runs import Run, last_run

_LONGEST_BY_ITSELF_SECONDS = 300
_ONLY_LOOK = ("ls", "dir", "pwd", "nvidia-smi")
_USUAL_FOLDERS = re.compile(
    r"(?i)^/(dev|proc|tmp|var/tmp|var/folders|run)/|[\\/](\.[^\\/]+|caches?|appdata)[\\/]"
)


class Blinded(NamedTuple):
    verdict: Verdict | None = None
    """None if no blind run was made."""
    notes: Sequence[Reason] = ()


def is_checked(project: Project) -> bool:
    return any(check["uses"] == "blind" for check in project.builtins.files.values())


def by_itself(
    workspace: Workspace,
    run: Run,
    folder: Path,
    wanted: Capturing,
    *,
    name: str,
    ml: Document | None = None,
    no_blind: bool = False,
) -> Blinded:
    """For the capture in `folder`, unless the run could do harm or takes long."""
    if kept := _kept(run, folder):
        return Blinded(kept)
    if no_blind:
        return Blinded(notes=[CaptureWhy.BLIND_LEFT(name=name, cause="you gave --no-blind")])
    runs, lacking = _with_earlier(workspace, run)
    causes = [*risks(workspace, runs)]
    if sum(map(_seconds, runs)) > _LONGEST_BY_ITSELF_SECONDS:
        causes.append("the command takes over five minutes")
    if causes:
        return Blinded(notes=[CaptureWhy.BLIND_LEFT(name=name, cause=causes[0])])
    if lacking:
        return _unrepeatable(run, folder, lacking[0])
    return Blinded(_keep(run, folder, _experiment(workspace, runs, wanted, name, ml or {})))


def blind(
    workspace: Workspace,
    run: Run,
    folder: Path,
    wanted: Capturing,
    *,
    name: str,
    ml: Document | None = None,
) -> Blinded:
    runs, lacking = _with_earlier(workspace, run)
    if lacking:
        return _unrepeatable(run, folder, lacking[0])
    if risky := [*risks(workspace, runs)]:
        workspace.progress.note(CaptureWhy.BLIND_CANNOT_PREVENT(causes=risky))
    return Blinded(_keep(run, folder, _experiment(workspace, runs, wanted, name, ml or {})))


def _unrepeatable(run: Run, folder: Path, earlier: str) -> Blinded:
    why = f"the record {earlier} made its inputs, and this clone cannot repeat that run; "
    return Blinded(_keep(run, folder, Verdict("undecided", (f"{why}record it again",))))


def _experiment(
    workspace: Workspace, runs: list[Run], wanted: Capturing, name: str, ml: Document
) -> Verdict:
    # They load NumPy.
    from phasegate_hooks.blind import net
    from phasegate_hooks.blind.experiment import Experiment
    from phasegate_hooks.blind.replaying import Replayer
    from phasegate_hooks.blind.scratch import Contents
    from phasegate_hooks.capture.choice import Wanted

    repo = workspace.repo
    workspace.progress.announce(
        CaptureWhy.BLIND_STARTS(seconds=round(sum(map(_seconds, runs))) or 1)
    )
    contents = Contents(repo, runs, [*_declared(workspace, runs)])
    replayer, harms = Replayer(repo, runs, contents), list[net.Harm]()
    asked = Wanted(name, wanted, paths_at(ml, "model"))
    try:
        with net.keeping_outputs(repo, runs, harms), replayer.ready():
            return Experiment(
                runs, asked, contents, replayer, value_at(ml, "columns.time")
            ).verdict()
    finally:
        for path, copy in harms:
            workspace.progress.note(CaptureWhy.BLIND_CHANGED(path=path, copy=os.path.relpath(copy)))


def risks(workspace: Workspace, runs: Sequence[Run]) -> Iterator[str]:
    """What the runs did that Python cannot hold back in native code."""
    for run in runs:
        yield from (
            f"the command uses {what}" for what in {what for (what,) in run.notes["outside"]}
        )
        wrote = (file for (file,) in run.notes["wrote"] if run.relative(file) is None)
        if any(not _is_usual(file) for file in wrote):
            yield "the command writes outside the repository"
        unseen = RunFiles(run, WorkingTree(workspace.repo), run.root).unseen()
        if programs := [program for program in unseen if program not in _ONLY_LOOK]:
            yield f"the command starts {programs[0]}, which cannot be watched"


def _is_usual(file: str) -> bool:
    return file.startswith(tempfile.gettempdir()) or bool(_USUAL_FOLDERS.search(file))


def _with_earlier(workspace: Workspace, run: Run) -> tuple[list[Run], list[str]]:
    """The runs on the way to this one, in order, and the records whose run is not at hand."""
    records = run_records(WorkingTree(workspace.repo), run.root)
    found, lacking = [run], []
    for later in found:
        read = later.paths("read") | later.opened.keys()
        for record in (r for r in records if all(r.name != own.name for own in found)):
            outputs = {os.path.normpath(os.path.join(run.root, own.name)) for own in record.outputs}
            earlier = last_run(workspace.repo, run.root, record.name)
            made = read & earlier.written.keys() if earlier else set()
            is_as_left = earlier and all(run.stamp(path) == earlier.written[path] for path in made)
            if earlier and made and is_as_left and earlier.captures:
                found.append(earlier)
            elif not record.assumed and (made or any(_is_below(path, outputs) for path in read)):
                lacking.append(record.name)
    return sorted(found, key=lambda own: own.began), lacking


def _is_below(path: str, places: set[str]) -> bool:
    return any(f"{path}/".startswith(f"{place}/") for place in places)


def _declared(workspace: Workspace, runs: Sequence[Run]) -> Iterator[str]:
    """The records' inputs: also those behind a cache, and those that a program reads unseen."""
    top, root, names = workspace.repo.root, runs[-1].root, {run.name for run in runs}
    for record in run_records(WorkingTree(workspace.repo), root):
        for given in names_in(record.inputs) if record.name in names else ():
            literal = top / root / given
            for place in [literal] if literal.exists() else (top / root).glob(given):
                files = place.rglob("*") if place.is_dir() else [place]
                yield from (Path(os.path.relpath(file, top)).as_posix() for file in files)


def _seconds(run: Run) -> float:
    return (run.ended - run.began) / 1e9


def _kept(run: Run, folder: Path) -> Verdict | None:
    """That of the same run and capture, as after `--last-run`."""
    with suppress(OSError, ValueError, KeyError):
        verdict = Verdict.from_json(json.loads((run.folder / BLIND_FILE).read_bytes()))
        if verdict.capture == capturing.capture_in(folder).digest:
            return _keep(run, folder, verdict)
    return None


def _keep(run: Run, folder: Path, verdict: Verdict) -> Verdict:
    verdict = verdict._replace(capture=capturing.capture_in(folder).digest)
    for place in (run.folder, folder):
        write_durably(place / BLIND_FILE, f"{json.dumps(verdict.to_json(), indent=2)}\n".encode())
    return verdict
