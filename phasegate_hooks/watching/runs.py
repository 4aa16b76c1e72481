"""Running a command under the probe, and keeping what its last run left."""

import json
import marshal
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from phasegate_hooks.contract.layout import join
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.inputs.files import entries, is_tool_folder
from phasegate_hooks.inputs.programs import program_digest
from phasegate_hooks.probe import log
from phasegate_hooks.store import digest, edition
from phasegate_hooks.watching import libraries
from phasegate_hooks.watching.litter import is_litter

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

    @cached_property
    def notes(self) -> dict[str, list[tuple[Any, ...]]]:
        """What the probe noted, by kind of note."""
        found = defaultdict(list)
        for file in sorted(self.folder.glob("*.notes")):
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
        top = os.path.join(self.top, "")
        real = file if f"{file}{os.sep}".startswith(top) or not file else os.path.realpath(file)
        return real[len(top) :].replace(os.sep, "/") if f"{real}{os.sep}".startswith(top) else None

    def stamp(self, path: str) -> Stamp | None:
        try:
            status = os.stat(f"{self.top}/{path}")
        except OSError:
            return None
        return [status.st_size, status.st_ino, status.st_mtime_ns]

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        startup = str(Path(__file__).with_name("startup"))
        return {
            **env,
            "PYTHONPATH": os.pathsep.join(filter(None, (startup, env.get("PYTHONPATH")))),
            log.FOLDER: str(self.folder),
            log.TOP: str(self.top),
            log.CAPTURES: "1" if self.captures else "",
        }


def last_run_folder(repo: Repository, root: str, name: str) -> Path:
    return repo.own_dir / "last-runs" / digest(root, name)


def last_run(repo: Repository, root: str, name: str) -> Run | None:
    folder = last_run_folder(repo, root, name)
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
        yield
        run.written, run.ended = dict(_written(run)), time.time_ns()
        run.libraries = libraries.versions(run.notes["library"])
        facts = {key: it for key, it in asdict(run).items() if key != "folder"}
        (run.folder / f"{edition()}.json").write_text(json.dumps(facts, default=str))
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


def _written(run: Run) -> Iterator[tuple[str, Stamp]]:
    """By their times, which also show what native code and other programs wrote."""
    seen = {path for path in run.paths("wrote") if not is_litter(path)}
    pending, linked = [""], set[str]()
    while pending:
        folder = pending.pop()
        for entry in entries(f"{run.top}/{folder}"):
            assert isinstance(entry, os.DirEntry)
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                # Outputs often lie behind a link to a larger disk.
                if entry.is_symlink():
                    real = os.path.realpath(entry)
                    if (
                        real in linked
                        or run.relative(real) is not None
                        or run.top.is_relative_to(real)
                    ):
                        continue
                    linked.add(real)
                path = join(folder, entry.name)
                pending += [] if is_litter(path) or is_tool_folder(entry.path) else [path]
                continue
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
