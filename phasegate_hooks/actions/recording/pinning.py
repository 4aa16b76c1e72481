"""Pinning, for this worktree, the data that a record cannot name as an input."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from phasegate_hooks.actions.recording.finding import Finder
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage import local_pins
from phasegate_hooks.lineage.graph import Lineage, all_steps
from phasegate_hooks.lineage.local_pins import LocalPins
from phasegate_hooks.lineage.records import Records, UnreadableError, run_records
from phasegate_hooks.lineage.steps import step_of
from phasegate_hooks.watching.runs import Run, stamp_of


def of_run(run: Run, finder: Finder) -> LocalPins:
    """With what the caches that it reused were made from."""
    stamps = finder.local_data()
    found = local_pins.of(finder.files.contents, stamps, _listed_above(run, stamps))
    moved = (path for path in found.files if stamp_of(os.path.join(run.top, path)) != stamps[path])
    databases = {path: stamps[path] or () for path in finder.seen.databases if path in found.files}
    unknown = LocalPins(dict.fromkeys(moved, local_pins.UNKNOWN), databases=databases)
    return finder.caches.local_pins.updated(found).updated(unknown)


def assume(records: Records, contents: Contents, earlier: RunRecord, made: RunRecord) -> None:
    """The earlier record's data counts as it is now."""
    with suppress(UnreadableError):
        pins = local_pins.read(records, earlier)
        top = records.subject.repo.root
        stamps = {path: stamp_of(os.path.join(top, path)) or () for path in pins.databases}
        local_pins.write(records, made, pins.updated(pins.now(contents)._replace(databases=stamps)))


def pass_on(records: Records, made: RunRecord, left: LocalPins, finder: Finder) -> None:
    """What a later step adds to a database leaves the earlier ones current.

    Otherwise two commands that write their results beside the data would outdate each other.
    """
    if not left.databases:
        return
    own = step_of(records, made)
    earlier = {step.label for step in Lineage(all_steps(records, own)[0], []).ancestry([own])}
    for record in run_records(records.subject, records.root):
        if record.name == made.name or step_of(records, record).label not in earlier:
            continue
        with suppress(UnreadableError):
            pins = local_pins.read(records, record)
            # Only if nothing else has touched it since that step, or the last one after it.
            found = finder.seen.databases
            shared = [path for path in left.databases if pins.databases.get(path) == found[path]]
            files = {path: left.files[path] for path in shared}
            stamps = {path: left.databases[path] for path in shared}
            local_pins.write(records, record, pins.updated(LocalPins(files, databases=stamps)))


def _listed_above(run: Run, files: Iterable[str]) -> dict[str, set[str]]:
    """For each folder outside that it listed to find some of the files, their suffixes."""
    listed = {folder for (folder,) in run.notes["listed"] if not run.top.is_relative_to(folder)}
    suffixes = defaultdict(set)
    for folder, suffix in {(os.path.dirname(file), os.path.splitext(file)[1]) for file in files}:
        if folder in listed:
            suffixes[folder].add(suffix)
        for above in listed.intersection(map(str, Path(folder).parents)):
            suffixes[above].add(local_pins.FOLDERS)
    return suffixes
