"""Running a command, and writing down what it made from what."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import FOLDER
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.runs import RunRecord, names_in, run_file
from phasegate_hooks.contract.text import one_line
from phasegate_hooks.evidence.environment import user_environment
from phasegate_hooks.evidence.records import foreground
from phasegate_hooks.evidence.records.lineage import Lineage, all_steps
from phasegate_hooks.evidence.records.masking import masked, without_private
from phasegate_hooks.evidence.records.places import Place
from phasegate_hooks.evidence.records.shelf import Shelf, UnreadableError
from phasegate_hooks.evidence.records.step_files import StepFiles
from phasegate_hooks.evidence.records.steps import step_of
from phasegate_hooks.evidence.store import write_atomically
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.project.workspace import Workspace

# Many a .gitignore has `runs/` for TensorBoard's logs, or `*.json`.
_KEEP_RECORDS = "!/runs/\n!/runs/*.json\n"


class Request(NamedTuple):
    """What it leaves empty is taken from the record of that name."""

    name: str
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    command: Sequence[str] = ()
    assume: bool = False
    reason: str = ""
    keeps_stdout: bool = False
    """The command's output goes to stderr."""


class Recorded(NamedTuple):
    record: RunRecord
    written: list[str]
    """The files to commit, from the current folder. None if the record is as it was."""
    notes: list[Reason]


def record(workspace: Workspace, root: str, request: Request) -> Recorded:
    return _Recorder(workspace, root, request).record()


class _Recorder:
    def __init__(self, workspace: Workspace, root: str, request: Request) -> None:
        self._workspace = workspace
        self._request = request
        self._shelf = Shelf(WorkingTree(workspace.repo), root, workspace.store)
        self._top = workspace.repo.root
        self._home = self._top / root
        here = Path.cwd().resolve()
        self._here = here if here.is_relative_to(self._home) else self._home

    def record(self) -> Recorded:
        draft, request = self._draft(), self._request
        self._refuse_tangles(draft)
        step, files = step_of(self._shelf, draft), self._files_now()
        stamps = files.stamps(step)
        draft = draft._replace(inputs=files.manifest(step.inputs))
        if not request.assume:
            self._run(request.command or draft.command, self._home / draft.folder)
            step, files = step_of(self._shelf, draft), self._files_now()
            files.refuse_unless_made(step, stamps)
        made = draft._replace(outputs=files.manifest(step.outputs))
        self._refuse_tangles(made)
        return Recorded(made, self._write(made), self._left_out(made))

    def _left_out(self, made: RunRecord) -> list[Reason]:
        """Files that the command spells out, such as its script, and the record does not."""
        step, folder = step_of(self._shelf, made), self._home / made.folder
        words = [word.rpartition("=")[2] for word in made.command]
        words += [f"{it.replace('.', '/')}.py" for flag, it in pairwise(words) if flag == "-m"]
        names = {self._named(str(folder / it)) for it in words if os.path.isfile(folder / it)}
        named = (Place(self._shelf, name, is_literal=True) for name in sorted(names))
        known = (*step.inputs, *step.outputs)
        inside = (it for it in named if not it.leaves_repository)
        strays = [it for it in inside if not any(place.holds(it) for place in known)]
        # What git ignores is likelier to be an interpreter or a log.
        ignored = self._workspace.repo.ignored_among([it.path for it in strays])
        if not (paths := [it.name for it in strays if it.path not in ignored]):
            return []
        typed = (
            os.path.relpath(self._home / it, self._here) for it in (*names_in(made.inputs), *paths)
        )
        options = [word for path in typed for word in ("--in", path)]
        facts = {"name": made.name, "options": options, "needs_command": made.is_masked}
        return [Why.NAMED_BUT_NO_INPUT(paths=paths, **facts)]

    def _files_now(self) -> StepFiles:
        return StepFiles(self._workspace.repo, self._workspace.progress)

    def _draft(self) -> RunRecord:
        """The record to be, without its digests."""
        name, inputs, outputs, command, assume, reason, _ = self._request
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,99}", name):
            raise RefusalError(Code.CONFIG_INVALID, Why.RECORD_NAME_INVALID(name=name))
        if assume != bool(reason.strip()):
            raise RefusalError(Code.CONFIG_INVALID, Why.ASSUME_NEEDS_REASON())
        draft = self._earlier() or RunRecord(name, (), (), ())
        if command:
            words, is_masked = masked(command, self._here, self._top)
            folder = self._here.relative_to(self._home).as_posix()
            draft = draft._replace(command=words, is_masked=is_masked, folder=folder)
        draft = draft._replace(
            inputs=self._unhashed([*map(self._named, inputs)] or names_in(draft.inputs)),
            outputs=self._unhashed([*map(self._named, outputs)] or names_in(draft.outputs)),
            assumed=without_private(one_line(reason)) or None,
        )
        if not draft.outputs:
            known = self._shelf.run_names()
            raise RefusalError(Code.CONFIG_INVALID, Why.RECORD_UNKNOWN(name=name, known=known))
        if globs := [it.name for it in draft.outputs if re.search(r"[*?]", it.name)]:
            raise RefusalError(Code.CONFIG_INVALID, Why.OUTPUT_IS_GLOB(path=globs[0]))
        if not assume and not command and (draft.is_masked or not draft.command):
            why = Why.RECORD_LACKS_COMMAND(name=name, is_masked=draft.is_masked)
            raise RefusalError(Code.CONFIG_INVALID, why)
        return draft

    def _earlier(self) -> RunRecord | None:
        request = self._request
        try:
            return self._shelf.run_record(request.name)
        except UnreadableError as error:
            if request.outputs and (request.command or request.assume):
                return None
            why = Why.RECORD_UNREADABLE(name=request.name)
            raise RefusalError(Code.CONFIG_INVALID, why, problems=error.problems) from None

    def _named(self, typed: str) -> str:
        """From the project's root. Links inside the repository keep their names."""
        path = Path(os.path.normpath(self._here / typed))
        if not path.is_relative_to(self._top):
            entry = next((it for it in path.parents if it.resolve() == self._top), None)
            path = self._top / path.relative_to(entry) if entry else path
        return Path(os.path.relpath(path, self._home)).as_posix()

    def _unhashed(self, names: Iterable[str]) -> Manifest:
        for name in (names := sorted(set(names))):
            if Place(self._shelf, name).leaves_repository:
                raise RefusalError(Code.CONFIG_INVALID, Why.INPUT_LEAVES_REPOSITORY(input=name))
        return tuple(Resource(it, "sha256", "", os.path.isdir(self._home / it)) for it in names)

    def _refuse_tangles(self, draft: RunRecord) -> None:
        own = step_of(self._shelf, draft)
        for place, output in ((it, out) for it in own.inputs for out in own.outputs):
            if place.overlaps(output):
                why = Why.OUTPUT_IS_INPUT(input=place.name, output=output.name)
                raise RefusalError(Code.CONFIG_INVALID, why)
        others = [step for step in all_steps(self._shelf)[0] if step.label != own.label]
        lineage = Lineage([own, *others], own.outputs)
        for output, one, other in lineage.clashes():
            if one is own:
                why = Why.OUTPUT_TAKEN(path=output.name, by=other.label, file=other.files[0])
                raise RefusalError(Code.CONFIG_INVALID, why)
        if own.label in (labels := [step.label for step in lineage.cycle]):
            raise RefusalError(
                Code.CONFIG_INVALID, Why.RECORDS_IN_CYCLE(circle=" -> ".join(labels))
            )

    def _run(self, command: Sequence[str], folder: Path) -> None:
        env = user_environment(self._workspace.repo, self._shelf.root)
        try:
            code = foreground.run(command, folder, env, to_stderr=self._request.keeps_stdout)
        except OSError as error:
            why = Why.COMMAND_CANNOT_START(
                program=error.filename or command[0], cause=error.strerror
            )
            raise RefusalError(Code.CHECK_FAILED, why) from None
        if code:
            ending = f"exit {code}" if code > 0 else f"signal {-code}"
            raise RefusalError(Code.CHECK_FAILED, Why.COMMAND_FAILED(ending=ending))

    def _write(self, made: RunRecord) -> list[str]:
        file, written = self._home / run_file(made.name), []
        data = f"{json.dumps(made.to_json(), indent=2)}\n".encode()
        if not file.is_file() or file.read_bytes().replace(b"\r\n", b"\n") != data:
            write_atomically(file, data)
            written.append(file)
        if self._workspace.repo.ignored_among([file.relative_to(self._top).as_posix()]):
            rules = self._home / FOLDER / ".gitignore"
            old = rules.read_bytes() if rules.exists() else b""
            if _KEEP_RECORDS.encode() not in old:
                write_atomically(rules, b"\n".join(filter(None, (old, _KEEP_RECORDS.encode()))))
                written.append(rules)
        return [os.path.relpath(path) for path in written]
