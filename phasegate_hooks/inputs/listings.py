"""What a pattern selects on disk, a folder at a time. Links are not followed."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.basics.patterns import NEVER_AN_INPUT, Pattern
from phasegate_hooks.inputs.filesystem import Entry, by_folder, entries

_LEFT_OUT = (".git", NEVER_AN_INPUT)


class Listing(NamedTuple):
    folder: str
    files: dict[str, Entry]
    """Those that match, by name."""
    links: list[str]
    folders: list[str]
    """The paths of the links and folders that could lead to a match."""

    @property
    def file_paths(self) -> list[str]:
        start = f"{self.folder}/" if self.folder else ""
        return [start + name for name in self.files]


def listings(root: Path, starts: Iterable[str], pattern: Pattern) -> Iterator[Listing]:
    """From each start down. What cannot be looked at is absent, as it is for a check."""
    top = os.path.join(root, "")
    pending: list[tuple[str, list[str] | None]] = [
        (folder, None if "" in names else names) for folder, names in by_folder(starts).items()
    ]
    while pending:
        folder, names = pending.pop()
        if names is None and not is_within(folder, pattern.prefix):
            names = [pattern.prefix[len(folder) :].lstrip("/").partition("/")[0]]
        yield (listing := select(folder, entries(top + folder, names), pattern))
        pending += ((path, None) for path in listing.folders)


def walk(root: Path, start: str, pattern: Pattern) -> Iterator[tuple[str, os.stat_result]]:
    """The files from `start` down that match, and the links and folders that could lead to one."""
    for listing in listings(root, [start], pattern):
        for path in (*listing.folders, *listing.links, *listing.file_paths):
            with suppress(OSError):
                yield path, os.lstat(f"{root}/{path}")


def select(folder: str, found: Sequence[Entry], pattern: Pattern) -> Listing:
    """What the pattern selects among the entries of one folder."""
    files: dict[str, Entry] = {}
    links: list[str] = []
    folders: list[str] = []
    for entry in found:
        if entry.name in _LEFT_OUT:
            continue
        if not entry.is_symlink() and not entry.is_dir():
            files[entry.name] = entry
        elif pattern.reaches(path := join(folder, entry.name)):
            (links if entry.is_symlink() else folders).append(path)
    matching = pattern.among(folder, files)
    if len(matching) < len(files):
        files = {name: files[name] for name in matching}
    return Listing(folder, files, links, folders)
