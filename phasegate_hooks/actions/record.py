"""Running a command, and writing down what it made from what."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from phasegate_hooks.actions.recording import capturing, finding
from phasegate_hooks.actions.recording.finding import Finder
from phasegate_hooks.actions.recording.request import Drafting, RecordRequest, refusal
from phasegate_hooks.contract.captures import captured_path
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import FOLDER
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.ml_keys import SPLITS, paths_at, predicted_files
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import Capturing, RunRecord, names_in, run_file
from phasegate_hooks.contract.text import compact_json
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.inputs.programs import is_program
from phasegate_hooks.lineage.graph import Lineage, all_steps, without_later_outputs
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.lineage.step_files import StepFiles
from phasegate_hooks.lineage.steps import Step, step_of
from phasegate_hooks.project.state_file import write_durably
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.running import foreground
from phasegate_hooks.running.environment import user_environment
from phasegate_hooks.running.interrupts import interrupts_held
from phasegate_hooks.watching import runs
from phasegate_hooks.watching.runs import Run

# Many a .gitignore has `runs/` for TensorBoard's logs, or `*.json`.
_KEEP_RECORDS = "!/runs/\n!/runs/*.json\n"


class Recorded(NamedTuple):
    record: RunRecord
    written: list[str]
    """The files to commit, from the current folder. Empty if the record is as it was."""
    notes: list[Reason]
    captured: Sequence[Reason] = ()
    """Which model and which rows were captured."""
    not_captured: Reason | None = None


def record(workspace: Workspace, root: str, request: RecordRequest) -> Recorded:
    return _Recorder(workspace, root, request).record()


class _Recorder:
    def __init__(self, workspace: Workspace, root: str, request: RecordRequest) -> None:
        self._workspace = workspace
        self._repo = workspace.repo
        self._request = request
        self._project = workspace.on_disk(root)
        self._records = Records(WorkingTree(self._repo), root)
        self._drafting = Drafting(self._records, request)
        self._home = self._drafting.home
        self._needs_capture = capturing.is_wanted(self._project, request.name)

    def record(self) -> Recorded:
        draft = self._drafting.draft()
        if self._needs_capture:
            draft = draft._replace(capture=draft.capture or Capturing())
        declared = self._listing(draft, draft.declared_inputs, draft.declared_outputs)
        self._refuse_tangles(declared)
        if self._request.assume:
            made = self._assumed(declared)
            return Recorded(made, self._write(made), [])
        # Where outputs are found, they may turn up inside a declared folder.
        before = self._files_now().manifest(self._step(declared).inputs)
        declared = declared if draft.is_found else declared._replace(inputs=before)
        run = self._last_run() if self._request.last_run else self._run(draft)
        draft = draft._replace(
            command=tuple(run.command),
            is_masked=run.is_masked,
            folder=run.start,
            libraries=run.libraries,
        )
        files = self._files_now()
        finder = Finder(self._records, files, draft, self._drafting.earlier, run, self._named())
        self._refuse_moved(declared, run, files, finder)
        inputs, outputs = finder.names()
        if draft.is_found:
            draft = draft._replace(
                unpinned=tuple(finder.unpinned()), unseen=tuple(finder.seen.unseen())
            )
        return self._finish(draft, run, files, inputs, outputs)

    def _finish(
        self, draft: RunRecord, run: Run, files: StepFiles, inputs: set[str], outputs: set[str]
    ) -> Recorded:
        with TemporaryDirectory(dir=run.folder) as scratch, ExitStack() as stack:
            tables = Path(scratch, "tables")
            account, failure = self._capture(draft, run, tables)
            own = {captured_path(draft.name, it.name) for it in tables.glob("*") if not failure}
            if not outputs and not own:
                why = RunWhy.NOTHING_WRITTEN(
                    name=draft.name, cause=failure or "", has_cause=failure
                )
                raise RefusalError(Code.ARTIFACT_MISSING, why)
            step = self._step(listed := self._listing(draft, inputs, outputs | own))
            self._refuse_tangles(listed)
            # A folder that holds nothing but outputs is no input.
            read = (
                it
                for it in step.inputs
                if it.name in draft.declared_inputs or it.files(files.contents)
            )
            made = draft._replace(inputs=files.manifest(read, with_programs=True))
            files.manifest(it for it in step.outputs if it.name not in own)
            stack.enter_context(interrupts_held())
            rules = capturing.keep_out_of_git(self._home) if own else []
            if own:
                stack.enter_context(capturing.replacing(self._home, draft.name, tables))
            made = made._replace(outputs=self._files_now().manifest(step.outputs))
            written = [*self._write(made), *map(os.path.relpath, rules)]
        # A command that writes its own predictions has no need of a capture.
        failure = None if predicted_files(self._project.builtins.ml) else failure
        return Recorded(made, written, [*self._notes(made)], account, failure)

    def _capture(
        self, draft: RunRecord, run: Run, folder: Path
    ) -> tuple[list[Reason], Reason | None]:
        """What was captured, or why nothing was."""
        if not draft.capture:
            return [], None
        folder.mkdir()
        try:
            return capturing.write(self._records, run, draft.name, draft.capture, folder), None
        except RefusalError as error:
            if self._needs_capture or any(draft.capture) or isinstance(error.reason, str):
                raise
            return [], error.reason

    def _assumed(self, declared: RunRecord) -> RunRecord:
        earlier, files = self._drafting.earlier, self._files_now()
        if earlier:
            inputs = names_in(declared.inputs if self._request.inputs else earlier.inputs)
            outputs = names_in(declared.outputs if self._request.outputs else earlier.outputs)
            declared = self._listing(declared, inputs, outputs)
        code = finding.code(self._records, declared)
        step = self._step(
            self._listing(declared, [*names_in(declared.inputs), *code], names_in(declared.outputs))
        )
        kept = (it for it in step.outputs if not declared.is_found or it.files(files.contents))
        made = declared._replace(
            inputs=files.manifest(step.inputs, with_programs=True), outputs=files.manifest(kept)
        )
        counts = (
            {it.name: it.files for it in (*earlier.inputs, *earlier.outputs)} if earlier else {}
        )
        for found in (*made.inputs, *made.outputs):
            lacks_ignored = not files.contents.files(
                Place(self._records, found.name).pattern
            ).ignored
            if lacks_ignored and found.files < counts.get(found.name, 0):
                facts = {"files": found.files, "before": counts[found.name], "file": made.file}
                raise RefusalError(
                    Code.ARTIFACT_MISSING, RunWhy.ASSUMED_IN_PART(path=found.name, **facts)
                )
        if not made.outputs:
            raise RefusalError(
                Code.ARTIFACT_MISSING, RunWhy.NOTHING_TO_RECORD(path=step.outputs[0].name)
            )
        self._refuse_tangles(made)
        return made

    def _run(self, draft: RunRecord) -> Run:
        command, root = self._request.command or draft.command, self._records.root
        folder = runs.last_run_folder(self._repo, root, draft.name)
        facts = [*draft.command], draft.is_masked, draft.folder, bool(draft.capture)
        with runs.watching(self._repo, run := Run(folder, self._repo.root, *facts)):
            env, to_stderr = (
                run.environment(user_environment(self._repo, root)),
                self._request.keeps_stdout,
            )
            try:
                code = foreground.run(command, self._home / draft.folder, env, to_stderr=to_stderr)
            except OSError as error:
                program = error.filename or command[0]
                why = RunWhy.COMMAND_CANNOT_START(program=program, cause=error.strerror)
                raise RefusalError(Code.CHECK_FAILED, why) from None
            if code:
                cause = f"exit {code}" if code > 0 else f"signal {-code}"
                raise RefusalError(Code.CHECK_FAILED, RunWhy.COMMAND_FAILED(cause=cause))
        return run

    def _last_run(self) -> Run:
        request = self._request
        run = runs.last_run(self._repo, self._records.root, request.name)
        if not run or ((request.capture or self._needs_capture) and not run.captures):
            raise refusal(RunWhy.NO_LAST_RUN(name=request.name))
        return run

    def _refuse_moved(
        self, declared: RunRecord, run: Run, files: StepFiles, finder: Finder
    ) -> None:
        if self._request.last_run and (changed := finder.changed_since()):
            raise refusal(RunWhy.CHANGED_SINCE_RUN(path=changed[0], name=declared.name))
        own = run.paths("wrote") | run.paths("database") if declared.is_found else set()
        for place in self._step(declared).inputs:
            if declared.is_found:
                place.recorded = ()
            if files.has_moved(place, run.began, own | finder.seen.executed_notebooks):
                raise RefusalError(Code.WRITE_CONFLICT, RunWhy.INPUT_MOVED(path=place.name))

    def _refuse_tangles(self, draft: RunRecord) -> None:
        own = self._step(draft)
        for place, output in ((it, out) for it in own.inputs for out in own.outputs):
            if place.overlaps(output):
                raise refusal(RunWhy.OUTPUT_IS_INPUT(input=place.name, output=output.name))
        others = [
            step for step in all_steps(self._records, instead=own)[0] if step.label != own.label
        ]
        named = [*self._named(), *(place for step in others for place in step.reads)]
        ends = [it for it in own.outputs if not own.is_found or any(p.overlaps(it) for p in named)]
        lineage = Lineage([own, *others], ends)
        for output, one, other in lineage.clashes():
            if one is own:
                raise refusal(
                    RunWhy.OUTPUT_TAKEN(path=output.name, by=other.label, file=other.files[0])
                )
        if own.label in (labels := [step.label for step in lineage.cycle]):
            raise refusal(RunWhy.RECORDS_IN_CYCLE(circle=" -> ".join(labels)))

    def _named(self) -> list[Place]:
        keys = ("model", *(f"{it}.{split}" for it in ("data", "predictions") for split in SPLITS))
        return [Place(self._records, it) for it in paths_at(self._project.builtins.ml, *keys)]

    def _notes(self, made: RunRecord) -> Iterator[Reason]:
        if made.unseen and not made.declared_inputs:
            yield RunWhy.PROGRAM_UNSEEN(programs=made.unseen, name=made.name)
        is_chosen = self._request.capture and any(self._request.capture)
        if is_chosen and not predicted_files(self._project.builtins.ml):
            yield RunWhy.CAPTURE_UNADOPTED()
        if made.is_found and not self._drafting.earlier and (caches := self._unmade(made)):
            yield RunWhy.MAYBE_CACHE(paths=caches, name=made.name)
        if made.unpinned:
            yield RunWhy.DATA_UNPINNED(sources=made.unpinned)
        if not made.is_found and (paths := self._left_out(made)):
            names = (*made.declared_inputs, *paths)
            typed = (os.path.relpath(self._home / it, self._drafting.here) for it in names)
            options = [word for path in typed for word in ("--in", path)]
            facts = {"name": made.name, "options": options, "needs_command": made.is_masked}
            yield RunWhy.NAMED_BUT_NO_INPUT(paths=paths, **facts)

    def _unmade(self, made: RunRecord) -> list[str]:
        """Inputs that look as if a run had left them, and that no record made."""
        lineage = Lineage(all_steps(self._records)[0], [])
        likely = (
            it
            for it in self._step(made).inputs
            if re.search(r"(?i)cache|\.(pkl|pickle|joblib)$", it.name)
        )
        return [it.name for it in likely if not is_program(it.name) and not lineage.makers(it)]

    def _left_out(self, made: RunRecord) -> list[str]:
        """Files that the command spells out, such as its settings, and the record does not."""
        step, folder = self._step(made), self._home / made.folder
        files = (folder / word.rpartition("=")[2] for word in made.command)
        names = {self._drafting.named(str(it)) for it in files if os.path.isfile(it)}
        named = (Place(self._records, name, is_literal=True) for name in sorted(names))
        known = (*step.inputs, *step.outputs)
        inside = (it for it in named if not it.leaves_repository)
        strays = [it for it in inside if not any(place.holds(it) for place in known)]
        # What git ignores is likelier to be an interpreter or a log.
        ignored = self._repo.ignored_among([it.path for it in strays])
        return [it.name for it in strays if it.path not in ignored]

    def _listing(
        self, draft: RunRecord, inputs: Iterable[str], outputs: Iterable[str]
    ) -> RunRecord:
        """With these names, and no digests yet."""

        def unhashed(names: Iterable[str]) -> Manifest:
            return tuple(
                Resource(it, "sha256", "", "*" in it or os.path.isdir(self._home / it))
                for it in sorted({*names})
            )

        return draft._replace(inputs=unhashed(inputs), outputs=unhashed(outputs))

    def _step(self, record: RunRecord) -> Step:
        return without_later_outputs(step_of(self._records, record), all_steps(self._records)[0])

    def _files_now(self) -> StepFiles:
        return StepFiles(self._repo, self._workspace.progress)

    def _write(self, made: RunRecord) -> list[str]:
        file, written = self._home / run_file(made.name), []
        data = compact_json(made.to_json())
        if not file.is_file() or file.read_bytes().replace(b"\r\n", b"\n") != data:
            write_durably(file, data)
            written.append(file)
        if self._repo.ignored_among([file.relative_to(self._repo.root).as_posix()]):
            rules = self._home / FOLDER / ".gitignore"
            old = rules.read_bytes() if rules.exists() else b""
            if _KEEP_RECORDS.encode() not in old:
                write_durably(rules, b"\n".join(filter(None, (old, _KEEP_RECORDS.encode()))))
                written.append(rules)
        return [os.path.relpath(path) for path in written]
