"""Running a command, and writing down what it made from what."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from phasegate_hooks.actions.blind import checks_of_verdict
from phasegate_hooks.actions.recording import (
    blinding,
    caches,
    capturing,
    finding,
    pinning,
    running,
    sources,
    warnings,
    withholding,
    writing,
)
from phasegate_hooks.actions.recording.finding import Finder
from phasegate_hooks.actions.recording.request import Drafting, RecordRequest, refusal
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.captures import captured_path, capturing_record
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.ml_keys import paths_at, predicted_files
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.results import CheckRun
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import Capturing, RunRecord, names_in
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.lineage import local_pins
from phasegate_hooks.lineage.graph import Lineage, all_steps, without_later_outputs
from phasegate_hooks.lineage.local_pins import LocalPins
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.step_files import StepFiles
from phasegate_hooks.lineage.steps import Step, step_of
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.running.interrupts import interrupts_held
from phasegate_hooks.watching import last_runs, runs
from phasegate_hooks.watching.ledger import Ledger
from phasegate_hooks.watching.runs import Run

# A search's trials are listed when the model is first chosen, and not on every run after that.
_ALTERNATIVES = (CaptureWhy.OTHER_MODELS, CaptureWhy.OTHER_SETS)


class Recorded(NamedTuple):
    record: RunRecord
    """As it is in git."""
    whole: RunRecord
    """With the outputs that it withholds."""
    written: list[str]
    """The files to commit, from the current folder. Empty if the record is as it was."""
    notes: list[Reason]
    captured: Sequence[Reason] = ()
    """Which model and which rows were captured."""
    not_captured: Reason | None = None
    moved_pins: Sequence[sources.MovedPin] = ()
    blind: Sequence[CheckRun] = ()
    """The check of that name, if a blind run was made."""


def record(workspace: Workspace, root: str, request: RecordRequest) -> Recorded:
    with last_runs.exclusive(workspace.repo, root, request.name):
        recorded = _Recorder(workspace, root, request).record()
    if request.is_afresh:  # `adopt` may be about to add the check.
        return recorded
    return with_blind_run(workspace, root, recorded, no_blind=request.no_blind)


def with_blind_run(
    workspace: Workspace, root: str, recorded: Recorded, *, no_blind: bool
) -> Recorded:
    """Where the project has the check. The record is written by now, and an interrupt keeps it."""
    project, made, repo = workspace.on_disk(root), recorded.record, workspace.repo
    is_due = blinding.is_checked(project) and capturing.is_wanted(project, made.name)
    if not (is_due and recorded.captured and made.capture):
        return recorded
    with last_runs.exclusive(repo, root, made.name):
        run, folder = (
            runs.last_run(repo, root, made.name),
            repo.root / root / captured_path(made.name),
        )
        assert run
        verdict, notes = blinding.by_itself(
            workspace,
            run,
            folder,
            made.capture,
            name=made.name,
            ml=project.builtins.ml,
            no_blind=no_blind,
        )
    checks = checks_of_verdict(workspace, root) if verdict else ()
    return recorded._replace(notes=[*recorded.notes, *notes], blind=checks)


class _Recorder:
    def __init__(self, workspace: Workspace, root: str, request: RecordRequest) -> None:
        self._workspace = workspace
        self._repo = workspace.repo
        self._request = request
        self._project = workspace.on_disk(root)
        self._ledger = Ledger(self._repo, root)
        self._records = withholding.WholeRecords(WorkingTree(self._repo), root, self._ledger)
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
            if earlier := self._drafting.earlier:
                pinning.assume(self._records, self._files_now().contents, earlier, made)
            self._ledger.add(made, ())
            return self._publish(made, None)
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
        files, earlier = self._files_now(), self._drafting.earlier
        finder = Finder(self._records, files, draft, earlier, run, self._named(), self._ledger)
        self._refuse_moved(declared, run, files, finder)
        inputs, outputs = finder.names()
        if draft.is_found:
            draft = draft._replace(
                unpinned=tuple(finder.unpinned()), unseen=tuple(finder.seen.unseen())
            )
        draft = draft._replace(unknown_caches=finder.caches.unknown_names())
        return self._finish(draft, run, finder, inputs, outputs)

    def _finish(
        self, draft: RunRecord, run: Run, finder: Finder, inputs: set[str], outputs: set[str]
    ) -> Recorded:
        files = finder.files
        with TemporaryDirectory(dir=run.folder) as scratch, ExitStack() as stack:
            tables = Path(scratch, "tables")
            account, failure = self._capture(draft, run, tables)
            own = {captured_path(draft.name, it.name) for it in tables.glob("*") if not failure}
            if not outputs and not own:
                raise RefusalError(Code.ARTIFACT_MISSING, failure or RunWhy.NOTHING_WRITTEN())
            step = self._step(listed := self._listing(draft, inputs, outputs | own))
            self._refuse_tangles(listed)
            # A folder that holds nothing but outputs is no input.
            read = (
                it
                for it in step.inputs
                if it.name in draft.declared_inputs or it.files(files.contents)
            )
            made = draft._replace(inputs=files.manifest(read, with_programs=True))
            made = made._replace(remarks=capturing.capture_in(tables).remarks if own else ())
            files.manifest(it for it in step.outputs if it.name not in own)
            pins = pinning.of_run(run, finder) if draft.is_found else LocalPins()
            stack.enter_context(interrupts_held())
            rules = capturing.keep_out_of_git(self._home) if own else []
            if own:
                stack.enter_context(capturing.replacing(self._home, draft.name, tables))
            made = made._replace(outputs=self._files_now().manifest(step.outputs))
            self._refuse_overwritten(made, run)
            made = made._replace(unread=self._unread(made))
            local_pins.write(self._records, made, pins)
            pinning.pass_on(self._records, made, pins, finder)
            self._ledger.add(made, finder.seen.stored())
            recorded = self._publish(made, run, rules)
        if self._request.asked:
            run.asked = dict(self._request.asked)
            run.save()
        notes = [*warnings.about(self._records, self._drafting, made, finder)]
        has_predictions = bool(predicted_files(self._project.builtins.ml))
        is_chosen = self._request.capture and any(self._request.capture)
        if is_chosen and not has_predictions and not self._request.is_afresh:
            notes.append(RunWhy.CAPTURE_UNADOPTED())
        # A command that writes its own predictions has no need of a capture.
        failure = None if has_predictions and not self._request.is_afresh else failure
        if self._is_repeat():
            account = [said for said in account if said.kind not in _ALTERNATIVES]
        return recorded._replace(notes=notes, captured=account, not_captured=failure)

    def _is_repeat(self) -> bool:
        request, earlier = self._request, self._drafting.earlier
        return bool(earlier and earlier.capture and not (request.last_run or request.is_afresh))

    def _publish(self, made: RunRecord, run: Run | None, more: Sequence[Path] = ()) -> Recorded:
        """Writes the record, and whatever else in git has to follow it."""
        dependents = withholding.Dependents(self._records, self._project, made)
        root, contents = self._records.root, self._files_now().contents
        public = dependents.published(made, run, contents) if made.is_found else made
        records = [*dependents.updated(self._ledger), public]
        written = [file for record in records for file in writing.write(self._repo, root, record)]
        moved = sources.move_pins(self._records, self._project, made, contents) if run else []
        if moved:
            written.append(self._home / ML_FILE)
        paths = [os.path.relpath(file) for file in (*written, *more)]
        return Recorded(public, made, paths, [], moved_pins=moved)

    def _unread(self, made: RunRecord) -> tuple[str, ...]:
        if not made.is_found:
            return ()
        records, earlier = self._records, self._drafting.earlier
        may_be_cached = bool(made.unpinned or warnings.likely_caches(records, made))
        return sources.unread(records, self._project, made, earlier, may_be_cached=may_be_cached)

    def _refuse_overwritten(self, made: RunRecord, run: Run) -> None:
        """An output that matters must be as this run left it."""
        dependents = withholding.Dependents(self._records, self._project, made)
        changed = (path for path, stamp in run.written.items() if run.stamp(path) != stamp)
        for name in map(self._records.name, (*run.shared, *changed)):
            if not capturing_record(name) and dependents.need(Resource(name, "sha256", "")):
                raise RefusalError(Code.WRITE_CONFLICT, RunWhy.OUTPUT_OVERWRITTEN(path=name))

    def _capture(
        self, draft: RunRecord, run: Run, folder: Path
    ) -> tuple[list[Reason], Reason | None]:
        """What was captured, or why nothing was."""
        if not draft.capture:
            return [], None
        folder.mkdir()
        try:
            models = paths_at(self._project.builtins.ml, "model")
            is_another = self._request.is_afresh and not self._needs_capture
            if is_another and capturing.names_model_as_captured(self._project):
                # Training may save a best and a last model, and only the test shows which counts.
                models = capturing.loaded_from_judged(self._records, self._project, run)
            wanted = draft.name, draft.capture, folder, models
            with self._workspace.progress.working(CaptureWhy.TRACING(), lambda: ""):
                account = capturing.write(self._records, run, *wanted)
            self._refuse_unvouched(draft.name, folder)
            return account, None
        except RefusalError as error:
            if self._needs_capture or any(draft.capture) or isinstance(error.reason, str):
                raise
            return [], error.reason

    def _refuse_unvouched(self, name: str, folder: Path) -> None:
        """Predictions that come from no model that was seen count only with a blind run."""
        is_unseen = any(own.kind == "unseen-model" for own in capturing.capture_in(folder).remarks)
        is_gated = self._project.builtins.files and not self._request.is_afresh
        if is_unseen and is_gated and not blinding.is_checked(self._project):
            raise RefusalError(Code.CHECK_FAILED, CaptureWhy.UNSEEN_NEEDS_BLIND(name=name))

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
            path = step.outputs[0].name if step.outputs else "its output"
            raise RefusalError(
                Code.ARTIFACT_MISSING,
                RunWhy.NOTHING_TO_RECORD(path=path),
            )
        self._refuse_tangles(made)
        return made

    def _run(self, draft: RunRecord) -> Run:
        request, records = self._request, self._records
        contents = self._files_now().contents
        for warning in caches.forewarnings(records, contents, self._ledger, draft.name):
            self._workspace.progress.note(warning)
        run = Run(
            last_runs.folder_of(self._repo, records.root, draft.name),
            self._repo.root,
            [*draft.command],
            draft.is_masked,
            draft.folder,
            # A blind run goes back through the earlier records to the source of the labels.
            bool(draft.capture) or blinding.is_checked(self._project),
            name=draft.name,
            root=records.root,
            asked=dict(request.asked),
        )
        command = request.command or self._with_last_program(draft)
        running.watch(self._workspace, run, command, to_stderr=request.keeps_stdout)
        return run

    def _with_last_program(self, draft: RunRecord) -> Sequence[str]:
        """The record has only a program's name, but this clone may know which one was meant."""
        last = runs.last_run(self._repo, self._records.root, draft.name)
        program = last.typed[0] if last and last.typed and (*last.command,) == draft.command else ""
        is_outside = os.path.isabs(program) and os.path.basename(program) == draft.command[0]
        is_meant = is_outside and os.path.exists(program)
        return (program, *draft.command[1:]) if is_meant else draft.command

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
        return withholding.named_in_ml(self._records, self._project)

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
