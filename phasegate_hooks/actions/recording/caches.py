"""A cache keeps the inputs that it was made from, wherever it lies."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage import local_pins
from phasegate_hooks.lineage.code import code_run_by
from phasegate_hooks.lineage.graph import all_steps, without_later_outputs
from phasegate_hooks.lineage.local_pins import LocalPins
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records, UnreadableError
from phasegate_hooks.lineage.steps import Step, step_of
from phasegate_hooks.watching.ledger import Ledger
from phasegate_hooks.watching.litter import is_litter
from phasegate_hooks.watching.run_files import RunFiles
from phasegate_hooks.watching.runs import Run

OUTSIDE = "a cache outside the repository"


class Caches:
    """Those that one run reused."""

    def __init__(
        self, records: Records, contents: Contents, name: str, run: Run, seen: RunFiles
    ) -> None:
        self._records = records
        self._contents = contents
        self._name = name
        self._run = run
        self._seen = seen
        self.inputs: set[str] = set()
        """The paths from which they were made."""
        self.files: set[str] = set()
        """Those whose making is known, by absolute path."""
        self.unknown: set[str] = set()
        """The absolute paths of those that a run which was not recorded has written."""
        self.local_pins = LocalPins()
        """The data outside the repository from which they were made."""

    def follow_outputs(self, earlier: RunRecord, reused: list[str]) -> None:
        """`reused` are the paths that it read of the earlier record's outputs."""
        step = _step(self._records, earlier)
        read = [out for out in step.outputs if any(is_within(path, out.path) for path in reused)]
        names = [output.name for output in read] or [*map(self._records.name, reused)]
        self._keep_inputs(earlier, names)
        for output in read:
            is_rewritten = any(is_within(path, output.path) for path in self._seen.written)
            if not is_rewritten and not output.is_as_recorded(self._contents):
                raise self._stale(names, output.name, earlier)
        self.files |= {str(self._run.top / path) for path in reused}

    def follow_ledger(self, ledger: Ledger, declared: list[Place]) -> None:
        """The files that no record in git names: hidden, withheld or outside the repository."""
        by_making: dict[int, set[str]] = {}
        stored = {file for making in ledger.makings for file in making.files}
        for file, stamp in self._seen.older(stored).items():
            path, making = self._run.relative(file), ledger.maker_of(file)
            if file in self.files or (path and any(p.pattern.matches(path) for p in declared)):
                continue
            is_memoized = self._seen.is_memoized(file)
            is_in_view = path and not is_litter(path) and not is_memoized
            if is_in_view and not (making and making.record.name == self._name):
                continue  # An ordinary input, which may be another record's output.
            if making and making.files[file] == stamp:
                by_making.setdefault(ledger.makings.index(making), set()).add(file)
            elif making or is_memoized:
                self.unknown.add(file)
        for index, files in by_making.items():
            names = sorted({shown(self._records, file) for file in files})
            self._keep_inputs(ledger.makings[index].record, names)
            self.files |= files
        self._follow_maps(ledger)

    def _follow_maps(self, ledger: Ledger) -> None:
        """These follow the data and the script by themselves, but not the imported functions."""
        if not (results := self._seen.mapped()):
            return
        records, scripts = self._records, sorted(self._run.paths("mapped"))
        modules = code_run_by(records.subject, records.root, "", scripts)
        edited = max((stamp[2] for stamp in map(self._run.stamp, modules) if stamp), default=0)
        for file, stamp in results.items():
            making = ledger.maker_of(file)
            if making and making.files[file] == stamp:
                for place in step_of(records, making.record).inputs:
                    if place.path in modules and not place.is_as_recorded(self._contents):
                        names = sorted(shown(records, result) for result in results)
                        raise self._stale(names, place.name, making.record)
            elif stamp[2] < edited:
                self.unknown.add(file)

    def unknown_names(self) -> tuple[str, ...]:
        """As a record in git may have them: by folder, and without this machine's paths."""
        paths = (self._run.relative(_to_delete(file)) for file in self.unknown)
        folders = (path and (path.partition("/")[0] if "/" in path else path) for path in paths)
        return tuple(sorted({self._records.name(path) if path else OUTSIDE for path in folders}))

    def _keep_inputs(self, maker: RunRecord, caches: list[str]) -> None:
        step = _step(self._records, maker)
        # What this run has added to a folder is no change to it.
        made = [*self._seen.written, *(output.pattern.prefix for output in step.outputs)]
        for place in step.inputs:
            if not place.without(made).is_as_recorded(self._contents):
                raise self._stale(caches, place.name, maker)
            self.inputs.add(join(place.path, place.glob))
        with suppress(UnreadableError):
            self._keep_local_pins(maker, caches)

    def _keep_local_pins(self, maker: RunRecord, caches: list[str]) -> None:
        pins, found = local_pins.read(self._records, maker), self._seen.databases
        # What this run has added to a database is no change to it.
        own = {path for path, stamp in pins.databases.items() if found.get(path) == stamp}
        for path in pins.changed(pins.now(self._contents)):
            if path not in own:
                raise self._stale(caches, local_pins.shown(self._records, pins, path), maker)
        self.local_pins = self.local_pins.updated(pins._replace(databases={}))

    def _stale(self, caches: list[str], changed: str, maker: RunRecord) -> RefusalError:
        facts = {"caches": caches, "path": changed, "name": self._name}
        if maker.name != self._name:
            return RefusalError(Code.RUN_FAILED, RunWhy.MADE_FROM_OLDER(by=maker.name, **facts))
        return RefusalError(Code.RUN_FAILED, RunWhy.CACHE_IS_STALE(**facts))


def forewarnings(
    records: Records, contents: Contents, ledger: Ledger, name: str
) -> Iterator[Reason]:
    """Before a run, what `joblib.Memory` kept of the last one, if that is stale by now."""
    own = [making for making in ledger.makings if making.record.name == name]
    for making in own:
        kept = [file for file in making.files if _is_of_joblib(file) and os.path.exists(file)]
        if kept and making.record.inputs == own[0].record.inputs:
            inputs = _step(records, making.record).inputs
            if changed := [place for place in inputs if not place.is_as_recorded(contents)]:
                caches = sorted({shown(records, file) for file in kept})
                yield RunWhy.CACHE_MAY_BE_STALE(caches=caches, path=changed[0].name)
            return


def shown(records: Records, file: str) -> str:
    """What to delete, for a message on this machine."""
    path, top = Path(_to_delete(file)), records.subject.repo.root
    return records.name(path.relative_to(top).as_posix()) if path.is_relative_to(top) else str(path)


def _is_of_joblib(file: str) -> bool:
    return os.path.basename(file) == "output.pkl"


def _to_delete(file: str) -> str:
    """Never the folder that was given to joblib, which may hold much else."""
    if not _is_of_joblib(file):
        return file
    folders = Path(file).parents
    return str(next((folder for folder in folders if folder.name == "joblib"), folders[0]))


def _step(records: Records, record: RunRecord) -> Step:
    step = step_of(records, record)
    return without_later_outputs(step, all_steps(records, instead=step)[0])
