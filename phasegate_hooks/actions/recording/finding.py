"""The names of a record's inputs and outputs, once its command has run."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property

from phasegate_hooks.actions.recording.caches import Caches
from phasegate_hooks.basics.paths import folders_above, is_within, join, normalised
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import RunRecord, names_in
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.lineage.code import code_run_by
from phasegate_hooks.lineage.dvc import dvc_files
from phasegate_hooks.lineage.graph import all_steps
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.lineage.step_files import StepFiles, folded
from phasegate_hooks.watching.ledger import Ledger
from phasegate_hooks.watching.litter import is_litter
from phasegate_hooks.watching.run_files import MOST_NAMED, RunFiles
from phasegate_hooks.watching.runs import Run, Stamp, stamp_of

MOST_ENTRIES = 2000
"""A record with more would pass the limit of its size."""


def code(records: Records, draft: RunRecord) -> list[str]:
    """The names of the scripts and modules that its command may run, beyond its declared inputs."""
    folder = normalised(records.root, draft.folder)
    paths = code_run_by(records.subject, records.root, folder, draft.command)
    found = (Place(records, records.name(path), is_literal=True) for path in paths)
    declared = [Place(records, name) for name in (*draft.declared_inputs, *draft.declared_outputs)]
    return [it.name for it in found if not any(place.holds(it) for place in declared)]


class Finder:
    def __init__(
        self,
        records: Records,
        files: StepFiles,
        draft: RunRecord,
        earlier: RunRecord | None,
        run: Run,
        named: Sequence[Place],
        ledger: Ledger,
    ) -> None:
        """`named` are the places that ml.yml names."""
        assert isinstance(records.subject, WorkingTree)
        self._records = records
        self.files = files
        self._draft = draft
        self._earlier = earlier
        self._run = run
        self._named = [place.path for place in named]
        self.seen = RunFiles(run, records.subject, records.root)
        self._ledger = ledger
        self.caches = Caches(records, files.contents, draft.name, run, self.seen)

    def names(self) -> tuple[set[str], set[str]]:
        """The inputs and the outputs, from the project's root."""
        draft, records = self._draft, self._records
        for spoils, cause in self._run.notes["failure"]:
            if spoils == "files" and draft.is_found:
                raise RefusalError(
                    Code.RUN_FAILED, RunWhy.PROBE_FAILED(cause=cause, name=draft.name)
                )
        if draft.is_found:
            inputs, outputs = self._found()
        else:
            inputs, outputs = set(), {*self._declared_outputs()}
            self._follow_ledger()
        inputs |= {*map(self._path, code(records, draft)), *self.seen.code}
        covering = [Place(records, name) for name in draft.declared_inputs]
        covering += (self._place(path) for path in outputs)
        inputs = {
            it for it in inputs if not any(place.holds(self._place(it)) for place in covering)
        }
        if len(inputs) + len(outputs) > MOST_ENTRIES:
            example = records.name(sorted(inputs | outputs)[MOST_ENTRIES // 2])
            raise RefusalError(Code.RUN_FAILED, RunWhy.TOO_MANY_FILES(example=example))
        return {*draft.declared_inputs, *map(records.name, inputs)}, {*map(records.name, outputs)}

    def changed_since(self) -> list[str]:
        """The names of what the run read or wrote, and is no longer as it was."""
        changed = self.seen.changed_since()
        for folder in filter(self.seen.may_be_data, self._run.paths("listed")):
            changed += self.files.written(self._place(folder), self._run.ended)
        return [self._records.name(path) for path in changed]

    def unpinned(self) -> list[str]:
        return self.seen.unpinned(self._is_pinned, self.caches.files | self.caches.unknown)

    def local_data(self) -> dict[str, Stamp | None]:
        """What only this worktree can pin, each with the stamp that it must still have."""
        run, caches = self._run, self.caches.files | self.caches.unknown
        found: dict[str, Stamp | None] = {**self.seen.outside_data(caches)}
        for path in self.seen.databases:
            if not self._is_pinned(path) and os.path.join(run.top, path) not in caches:
                stamp = stamp_of(os.path.join(run.top, path))
                found[path] = stamp if stamp and stamp[2] <= run.ended else None
        return found

    def _is_pinned(self, path: str) -> bool:
        declared = (Place(self._records, name).pattern for name in self._draft.declared_inputs)
        is_made = path in self._made_by_dvc or path in self._named
        return is_made or any(pattern.matches(path) for pattern in declared)

    def _declared_outputs(self) -> Iterator[str]:
        for name in self._draft.declared_outputs:
            place = Place(self._records, name, is_literal=True)
            files = place.files(self.files.contents)
            if not (written := self.files.written(place, self._run.began)):
                why = RunWhy.OUTPUT_NOT_WRITTEN(path=name, exists=bool(files))
                raise RefusalError(Code.ARTIFACT_MISSING, why)
            start = len(real := place.pattern.prefix)
            # File by file if ml.yml names some, so that a new model leaves the splits' pins alone.
            is_shared = any(it != place.path and is_within(it, place.path) for it in self._named)
            least = MOST_NAMED + 1 if is_shared else 1
            yield from (place.path + it[start:] for it in folded(written, real, files, least))

    def _found(self) -> tuple[set[str], set[str]]:
        draft, seen, name = self._draft, self.seen, self._records.name
        if not seen.saw_python and not draft.declared_inputs:
            raise RefusalError(Code.RUN_FAILED, RunWhy.NO_PYTHON_SEEN(name=draft.name))
        before = (
            {self._path(it) for it in names_in(self._earlier.outputs)} if self._earlier else set()
        )
        if moved := seen.moved(before | self._made_by_dvc):
            raise RefusalError(Code.WRITE_CONFLICT, RunWhy.INPUT_MOVED(path=name(moved[0])))
        declared = {*map(self._path, draft.declared_inputs)}
        reused = seen.reused(before - self._made_by_dvc - declared)
        if reused and self._earlier:
            self.caches.follow_outputs(self._earlier, reused)
        self._follow_ledger()
        cached = {*filter(None, map(self._run.relative, self.caches.files))} & seen.read.keys()
        cached = {path for path in cached if not is_litter(path)}
        steps = (it for it in all_steps(self._records)[0] if it.label != f"record {draft.name}")
        others = {output.path for step in steps for output in step.outputs}
        inputs = seen.inputs(others, cached) | self.caches.inputs
        kept = {output for output in before if any(is_within(path, output) for path in reused)}
        made = (path for path in seen.written | cached if kept.isdisjoint(folders_above(path)))
        return inputs, {*self._folded({*made} - declared - kept), *kept}

    def _follow_ledger(self) -> None:
        declared = [Place(self._records, name) for name in self._draft.declared_inputs]
        self.caches.follow_ledger(self._ledger, [*declared, *dvc_files.all_outputs(self._records)])

    def _folded(self, written: set[str]) -> Iterator[str]:
        root = self._records.root
        groups: dict[str, list[str]] = {}
        for path in written:
            start = root if is_within(path, root) else ""
            top = join(start, path[len(start) + bool(start) :].partition("/")[0])
            groups.setdefault(top, []).append(path)
        for top, paths in groups.items():
            if len(paths) <= MOST_NAMED:
                yield from paths
            else:
                files = self._place(top).files(self.files.contents) | {*paths}
                yield from folded(paths, top, files, MOST_NAMED + 1)

    @cached_property
    def _made_by_dvc(self) -> set[str]:
        """DVC itself knows when they are due."""
        return {output.path for output in dvc_files.all_outputs(self._records)}

    def _path(self, name: str) -> str:
        return normalised(self._records.root, name)

    def _place(self, path: str) -> Place:
        return Place(self._records, self._records.name(path), is_literal=True)
