"""Digests of the data that a record in git cannot name as an input. They stay in this worktree.

That is files outside the repository, whose paths are this machine's, and databases that the
command also writes. They decide a verdict, so they are plain files that outlast an upgrade.
"""

import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.basics.writing import write_durably
from phasegate_hooks.contract.runs import RunRecord, seal
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.records import Records, UnreadableError
from phasegate_hooks.store import digest

UNKNOWN = "unknown"
"""In place of a digest, for a file that changed after the command had read it."""
_MOST_NAMED = 3
"""More files in one folder are likely a file for each person or case."""
FOLDERS = "/"
"""Among suffixes, it stands for subfolders."""


class Listing(NamedTuple):
    suffixes: list[str]
    """Of the kinds of entry that the command read there."""
    digest: str


class LocalPins(NamedTuple):
    """Paths are absolute, or else start at the top of the repository."""

    files: Mapping[str, str] = {}
    listings: Mapping[str, Listing] = {}
    """Of the folders in which the command looked for those files."""
    databases: Mapping[str, Sequence[int]] = {}
    """Those of the files that it also wrote, each with the stamp that it left."""

    def updated(self, other: "LocalPins") -> "LocalPins":
        return LocalPins(
            {**self.files, **other.files},
            {**self.listings, **other.listings},
            {**self.databases, **other.databases},
        )

    def now(self, contents: Contents) -> "LocalPins":
        """As the same places are today, without those that are absent."""
        suffixes = {folder: listing.suffixes for folder, listing in self.listings.items()}
        return of(contents, self.files, suffixes)

    def changed(self, now: "LocalPins") -> list[str]:
        files = (path for path, found in now.files.items() if found != self.files[path])
        folders = (path for path, found in now.listings.items() if found != self.listings[path])
        return sorted((*files, *folders))


def of(
    contents: Contents, files: Iterable[str], suffixes: Mapping[str, Collection[str]]
) -> LocalPins:
    """`suffixes` are by the folders to list."""
    top, statuses, listings = contents.subject.repo.root, {}, {}
    for path in files:
        if os.path.isfile(file := os.path.join(top, path)) and os.access(file, os.R_OK):
            statuses[path] = os.stat(file)
    for folder, wanted in suffixes.items():
        with suppress(OSError), os.scandir(folder) as entries:
            shown = (entry for entry in entries if not entry.name.startswith("."))
            names = sorted(entry.name for entry in shown if _suffix(entry) in wanted)
            listings[folder] = Listing(sorted(wanted), digest(*names))
    return LocalPins(contents.hashes.of(statuses), listings)


def read(records: Records, record: RunRecord) -> LocalPins:
    """Empty where the record was made elsewhere."""
    try:
        files, listings, databases = json.loads(_file(records, record).read_bytes())
        listings = {path: Listing(*own) for path, own in listings.items()}
        return LocalPins(dict(files), listings, dict(databases))
    except FileNotFoundError:
        return LocalPins()
    except (OSError, ValueError, TypeError, AttributeError):
        cause = "its notes under .git are damaged; record the command again"
        raise UnreadableError.of(os.path.join(records.root, record.file), cause) from None


def of_todays(records: Records, record: RunRecord | None) -> LocalPins:
    """Today's files say nothing about an old commit's record, which a later run has replaced."""
    if not record or not (pins := read(records, record)).files:
        return LocalPins()
    with suppress(UnreadableError):
        on_disk = Records(WorkingTree(records.subject.repo), records.root).run_record(record.name)
        if on_disk and _file(records, on_disk) != _file(records, record):
            return LocalPins()
    return pins


def write(records: Records, record: RunRecord, pins: LocalPins) -> None:
    if pins.files:
        write_durably(_file(records, record), json.dumps(pins).encode())
    else:
        _file(records, record).unlink(missing_ok=True)


def shown(records: Records, pins: LocalPins, path: str) -> str:
    """A check's output may be committed, so this has no local path, and no name from a data set."""
    if not os.path.isabs(path):
        return records.name(path)
    folder, name = os.path.split(path)
    beside = sum(os.path.dirname(own) == folder for own in pins.files)
    if path in pins.files and beside > _MOST_NAMED:
        name = f"a file in {os.path.basename(folder)}"
    return f"{name} (outside the repository)"


def _suffix(entry: os.DirEntry[str]) -> str:
    return FOLDERS if entry.is_dir() else os.path.splitext(entry.name)[1]


def _file(records: Records, record: RunRecord) -> Path:
    """Named by what the run made, so each branch's record keeps its own, whatever it withholds."""
    sealed = (seal(output) for output in record.outputs if output.algorithm == "sha256")
    name = digest(records.root, record.name, *sorted({*sealed, *record.withheld}))
    return records.subject.repo.own_dir / "local-pins" / f"{name}.json"
