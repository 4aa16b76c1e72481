"""DVC's hash of a file or a folder."""

import json
import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from phasegate_hooks.contract.layout import MIB, is_within, join
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.evidence.records.places import Place, folders_above
from phasegate_hooks.evidence.records.shelf import Shelf

if TYPE_CHECKING:
    from _hashlib import HASH

    from phasegate_hooks.evidence.contents import Contents
    from phasegate_hooks.evidence.hashes import Hasher

_TEXT = bytes(range(32, 127)) + b"\n\r\t\f\b"


class _Rule(NamedTuple):
    folder: str
    expression: str
    ignores: bool
    is_for_folders: bool


class Ignored:
    """The rules of the .dvcignore files above a folder. DVC allows none inside it."""

    def __init__(self, shelf: Shelf, top: str) -> None:
        self._top = top
        self._rules = [
            _Rule(file.rpartition("/")[0], *rule)
            for file in ignore_files(shelf, top)
            for rule in _rules(shelf, file)
        ]

    def skips(self, path: str, *, is_folder: bool) -> bool:
        name = path.rpartition("/")[2]
        if name == ".git" or (is_folder and name in (".hg", ".dvc")):
            return True
        for folder, expression, ignores, is_for_folders in reversed(self._rules):
            below = path[len(folder) :].removeprefix("/")
            spellings = (below, f"{below}/") if is_folder else () if is_for_folders else (below,)
            if any(re.match(expression, spelling) for spelling in spellings):
                return ignores
        return False

    def hides(self, file: str) -> bool:
        between = (f for f in folders_above(file) if f != self._top and is_within(f, self._top))
        is_in_skipped = any(self.skips(folder, is_folder=True) for folder in between)
        return is_in_skipped or (file != self._top and self.skips(file, is_folder=False))


def ignore_files(shelf: Shelf, path: str) -> list[str]:
    """Those that would bear on a folder, from the top of its DVC project down."""
    above = folders_above(path)
    tops = [folder for folder in above if shelf.subject.exists(join(folder, ".dvc"))] or [""]
    return [join(folder, ".dvcignore") for folder in above if is_within(folder, tops[-1])]


def matches(shelf: Shelf, contents: "Contents", place: Place) -> bool:
    """Does the subject hold the bytes that DVC hashed?"""
    path, recorded = place.pattern.prefix, place.recorded[0].digest
    tracked, ignored = contents.files(place.pattern)
    if tracked or not contents.is_as_on_disk(path):
        hidden = Ignored(shelf, path).hides
        kind = _kind(is_legacy=place.is_legacy)
        digests = contents.of_tracked({p: it for p, it in tracked.items() if not hidden(p)}, *kind)
        digests |= contents.hashes.of({p: it for p, it in ignored.items() if not hidden(p)}, *kind)
        if digests and _resource(place.name, path, digests).digest == recorded:
            return True
    # DVC hashed the disk: with its line ends, its LFS files, its hidden files and its bytecode.
    found = on_disk(shelf, contents, place) if contents.is_as_on_disk(path) else None
    return bool(found and found.digest == recorded)


def on_disk(shelf: Shelf, contents: "Contents", place: Place) -> Resource | None:
    path, top = place.pattern.prefix, shelf.subject.repo.root
    if os.path.isdir(top / path):
        files = dict(_walk(str(top), path, Ignored(shelf, path)))
    elif os.path.isfile(top / path):
        files = {path: os.stat(top / path)}
    else:
        return None
    return _resource(place.name, path, contents.hashes.of(files, *_kind(is_legacy=place.is_legacy)))


def folder_digest(digests: Mapping[str, str]) -> str:
    listing = json.dumps([{"md5": digests[name], "relpath": name} for name in sorted(digests)])
    return _md5(listing.encode()).hexdigest() + ".dir"


def _resource(name: str, path: str, digests: Mapping[str, str]) -> Resource:
    if path in digests:
        return Resource(name, "dvc", digests[path])
    below = {file[len(path) :].removeprefix("/"): digest for file, digest in digests.items()}
    return Resource(name, "dvc", folder_digest(below), len(below))


def _walk(top: str, folder: str, ignored: Ignored) -> Iterator[tuple[str, os.stat_result]]:
    """DVC reads a linked file, but does not go into a linked folder."""
    for entry in list(os.scandir(f"{top}/{folder}")):
        path = join(folder, entry.name)
        if ignored.skips(path, is_folder=entry.is_dir()):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(top, path, ignored)
            continue
        with suppress(FileNotFoundError):
            if stat.S_ISREG((status := os.stat(entry.path)).st_mode):
                yield path, status


def _rules(shelf: Shelf, file: str) -> list[tuple[str, bool, bool]]:
    text = (shelf.subject.read(file, MIB) or b"").decode(errors="replace")
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if not lines:
        return []
    rules: list[tuple[str, bool, bool]] | None = shelf.store.get("dvcignore", lines)
    if rules is None:
        from pathspec import GitIgnoreSpec

        rules = []
        for line in lines:
            with suppress(ValueError, re.error):  # As in git, a broken pattern matches nothing.
                found = GitIgnoreSpec.from_lines([line]).patterns[0]
                if found.regex:
                    rules.append((found.regex.pattern, bool(found.include), line.endswith("/")))
        shelf.store.put("dvcignore", lines, value=rules)
    return rules


def _md5(data: bytes) -> "HASH":
    import hashlib  # It loads OpenSSL, which a hook that only lists inputs can do without.

    return hashlib.md5(data, usedforsecurity=False)


def _kind(*, is_legacy: bool) -> "tuple[str, Callable[[], Hasher] | None]":
    return ("md5-dos2unix", _Dos2Unix) if is_legacy else ("md5", None)


class _Dos2Unix:
    """Before version 3, DVC dropped the CR of each CRLF in every MiB that began like text."""

    def __init__(self) -> None:
        self._md5 = _md5(b"")
        self._rest = b""

    def update(self, data: bytes, /) -> None:
        self._rest += data
        while len(self._rest) >= MIB:
            self._md5.update(_converted(self._rest[:MIB]))
            self._rest = self._rest[MIB:]

    def hexdigest(self) -> str:
        whole = self._md5.copy()
        whole.update(_converted(self._rest))
        return whole.hexdigest()


def _converted(block: bytes) -> bytes:
    start = block[:512]
    is_text = b"\0" not in start and len(start.translate(None, _TEXT)) <= 0.3 * len(start)
    return block.replace(b"\r\n", b"\n") if is_text else block
