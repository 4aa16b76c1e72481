"""What a pattern selects on disk, a folder at a time. Links are not followed."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.contract.layout import is_within, join
from phasegate_hooks.contract.patterns import NEVER_AN_INPUT, Pattern
from phasegate_hooks.git.files import Entry, by_folder, entries

_LEFT_OUT = (".git", NEVER_AN_INPUT)


class Listing(NamedTuple):
    prefix: str
    """The folder's path, to be put before a name."""
    files: dict[str, Entry]
    """Those that match, by name."""
    links: list[str]
    folders: list[str]
    """The paths of the links and folders that could lead to a match."""
    size: int
    """How many entries there were to choose from."""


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
        yield (listing := _select(folder, entries(top + folder, names), pattern))
        pending += ((path, None) for path in listing.folders)


def walk(root: Path, start: str, pattern: Pattern) -> Iterator[tuple[str, os.stat_result]]:
    """The files from `start` down that match, and the links and folders that could lead to one."""
    for prefix, files, links, folders, _ in listings(root, [start], pattern):
        for path in (*folders, *links, *(prefix + name for name in files)):
            with suppress(OSError):
                yield path, os.lstat(f"{root}/{path}")


def _select(folder: str, found: Sequence[Entry], pattern: Pattern) -> Listing:
    files = {entry.name: entry for entry in found if entry.is_file(follow_symlinks=False)}
    others = [e for e in found if e.name not in files] if len(files) < len(found) else []
    links: list[str] = []
    folders: list[str] = []
    for entry in others:
        if not entry.is_symlink() and not entry.is_dir():
            files[entry.name] = entry
        elif entry.name not in _LEFT_OUT and pattern.reaches(path := join(folder, entry.name)):
            (links if entry.is_symlink() else folders).append(path)
    for name in _LEFT_OUT:
        files.pop(name, None)
    if len(names := pattern.among(folder, files)) < len(files):
        files = {name: files[name] for name in names}
    return Listing(f"{folder}/" if folder else "", files, links, folders, len(found))
