"""Running a command under the probe, and keeping what its last run left."""

import json
import marshal
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from phasegate_hooks.basics.paths import join
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.inputs.programs import program_digest
from phasegate_hooks.probe import log
from phasegate_hooks.store import edition
from phasegate_hooks.watching import last_runs, libraries, opened, pythons
from phasegate_hooks.watching.litter import is_litter
from phasegate_hooks.watching.tree import walk

Stamp = Sequence[int]
"""Size, inode and mtime."""


@dataclass
class Run:
    """Every path here starts at the top of the repository."""

    folder: Path
    """Where the probe writes."""
    top: Path
    command: list[str]
    """As the record has it."""
    is_masked: bool
    start: str
    """The command's working directory, from the project's root."""
    captures: bool
    began: int = 0
    ended: int = 0
    written: dict[str, Stamp] = field(default_factory=dict)
    notebooks: dict[str, str | None] = field(default_factory=dict)
    """The digest of each one's code, from before the run."""
    libraries: dict[str, str] = field(default_factory=dict)
    """The version of each that it imported."""
    opened: dict[str, Stamp] = field(default_factory=dict)
    """What the system showed as opened meanwhile, by any program."""
    saw_all_opened: bool = False
    shared: list[str] = field(default_factory=list)
    """What it wrote, and another watched command wrote too while it ran."""
    unwatched: list[str] = field(default_factory=list)
    """The Pythons that ran without the probe."""
    name: str = ""
    root: str = ""
    """The record that it was run for, if any, and the project."""
    asked: dict[str, Any] = field(default_factory=dict)
    """The flags of `adopt` or `audit`, which hold for --last-run too."""

    typed: list[str] = field(default_factory=list)
    """The command as it was given, for a blind run. It is never committed."""
    hash_seed: str = ""

    @cached_property
    def notes(self) -> dict[str, list[tuple[Any, ...]]]:
        """What the probe noted, by kind of note."""
        found = defaultdict(list)
        # A fork's notes build on those of its parent, so each is named by when it began.
        for file in sorted(self.folder.glob("*.notes"), key=lambda own: own.stem.split("-")[-1]):
            # A process that was killed may have left half a note.
            with file.open("rb") as stream, suppress(EOFError):
                while True:
                    kind, *facts = marshal.load(stream)
                    found[kind].append(tuple(facts))
        if not (self.folder / "whole").exists():
            found["failure"] += [(it, "it could not write its notes") for it in ("files", "calls")]
        return found

    def paths(self, kind: str) -> set[str]:
        """Those in the repository that notes of this kind name."""
        return {path for file, *_ in self.notes[kind] if (path := self.relative(file)) is not None}

    def relative(self, file: str) -> str | None:
        if file and not f"{file}{os.sep}".startswith(self._prefix):
            file = os.path.realpath(file)
        if not f"{file}{os.sep}".startswith(self._prefix):
            return None
        return file[len(self._prefix) :].replace(os.sep, "/")

    @cached_property
    def _prefix(self) -> str:
        return os.path.join(self.top, "")

    def stamp(self, path: str) -> Stamp | None:
        return stamp_of(f"{self.top}/{path}")

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return {
            **pythons.with_probe(env, self.folder / "bin"),
            **({"PYTHONHASHSEED": self.hash_seed} if self.hash_seed else {}),
            log.FOLDER: str(self.folder),
            log.TOP: str(self.top),
            log.CAPTURES: "1" if self.captures else "",
        }

    def save(self) -> None:
        facts = {key: value for key, value in asdict(self).items() if key != "folder"}
        (self.folder / f"{edition()}.json").write_text(json.dumps(facts, default=str))


def stamp_of(file: str) -> Stamp | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return [status.st_size, status.st_ino, status.st_mtime_ns]


def last_run(repo: Repository, root: str, name: str) -> Run | None:
    return _kept_in(repo, last_runs.folder_of(repo, root, name))


def latest_run(repo: Repository, root: str) -> Run | None:
    """Of the project's runs that were captured, whichever record they were for."""
    kept = (_kept_in(repo, folder) for folder in last_runs.folder(repo).glob("*"))
    own = (run for run in kept if run and run.root == root and run.captures)
    return max(own, key=lambda run: run.ended, default=None)


def rename(repo: Repository, run: Run, name: str) -> None:
    """Makes it the last run of that record."""
    folder = last_runs.folder_of(repo, run.root, name)
    shutil.rmtree(folder, ignore_errors=True)
    run.folder, run.name = run.folder.rename(folder), name
    run.save()


def _kept_in(repo: Repository, folder: Path) -> Run | None:
    try:
        facts = json.loads((folder / f"{edition()}.json").read_bytes())
    except (OSError, ValueError):
        return None
    return Run(folder, repo.root, **facts) if facts.pop("top") == str(repo.root) else None


@contextmanager
def watching(repo: Repository, run: Run) -> Iterator[None]:
    """If the command fails, the last run stays."""
    final, run.folder = run.folder, run.folder.with_suffix(f".{os.getpid()}")
    run.folder.mkdir(parents=True, exist_ok=True)
    try:
        options = ("-z", "--cached", "--others", "--exclude-standard", "--", "*.ipynb")
        for path in repo.records("ls-files", *options):
            with suppress(OSError):
                run.notebooks[path] = program_digest(path, (run.top / path).read_bytes())
        run.began = _next_tick(run.folder / "whole")
        with opened.listening(run.top) as system:
            yield
        run.written, run.ended = dict(_written(run)), time.time_ns()
        _part_from_others(run)
        only_opened = system.paths - run.written.keys()
        run.opened = {path: stamp for path in only_opened if (stamp := run.stamp(path))}
        run.saw_all_opened = system.is_complete
        run.libraries = libraries.versions(run.notes["library"])
        run.save()
        shutil.rmtree(final, ignore_errors=True)
        run.folder.rename(final)
    finally:
        shutil.rmtree(run.folder, ignore_errors=True)
        run.folder = final


def _next_tick(mark: Path) -> int:
    """A time on the file system's own clock that is later than that of any file so far."""
    mark.touch()
    first = mark.stat().st_mtime_ns
    while (now := mark.stat().st_mtime_ns) == first:
        time.sleep(0.002)
        mark.touch()
    return now


def _part_from_others(run: Run) -> None:
    """What a command that was watched at the same time wrote is not this one's."""
    folders = set()
    for notes in run.folder.parent.glob("*/*.notes"):
        with suppress(OSError):
            if notes.parent != run.folder and notes.stat().st_mtime_ns >= run.began:
                folders.add(notes.parent)
    theirs = set()
    for folder in folders:
        with suppress(OSError):
            theirs |= replace(run, folder=folder).paths("wrote") & run.written.keys()
    run.shared = sorted(theirs & run.paths("wrote"))
    for path in theirs.difference(run.shared):
        del run.written[path]


def _written(run: Run) -> Iterator[tuple[str, Stamp]]:
    """By their times, which also show what native code and other programs wrote."""
    seen = {path for path in run.paths("wrote") if not is_litter(path)}
    for folder, files in walk(run.top):
        for entry in files:
            with suppress(OSError):
                status = entry.stat()
                if status.st_mtime_ns >= run.began and entry.is_file():
                    seen.add(join(folder, entry.name))
    for path in sorted(path for path in seen if not is_litter(path)):
        with suppress(OSError):
            status = os.stat(file := f"{run.top}/{path}")
            # A copy may keep an old mtime, and a file from an archive may have one in the future.
            changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
            if changed >= run.began and os.path.isfile(file):
                yield path, [status.st_size, status.st_ino, status.st_mtime_ns]
