"""DVC's hash of a file or a folder."""

import hashlib
import json
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.inputs.hashes import Hasher
from phasegate_hooks.lineage.dvc.dvc_ignore import Ignored
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records

_TEXT = bytes(range(32, 127)) + b"\n\r\t\f\b"


def matches(records: Records, contents: "Contents", place: Place) -> bool:
    """Does the subject hold the bytes that DVC hashed?"""
    path, recorded = place.pattern.prefix, place.recorded[0].digest
    tracked, ignored = contents.files(place.pattern)
    if tracked or not contents.is_as_on_disk(path):
        hidden = Ignored(records.subject, path).hides
        kind = _kind(is_legacy=place.is_legacy)
        digests = contents.of_tracked({p: it for p, it in tracked.items() if not hidden(p)}, *kind)
        digests |= contents.hashes.of({p: it for p, it in ignored.items() if not hidden(p)}, *kind)
        if digests and _resource(place.name, path, digests).digest == recorded:
            return True
    # DVC hashed the disk: with its line ends, its LFS files, its hidden files and its bytecode.
    found = on_disk(records, contents, place) if contents.is_as_on_disk(path) else None
    return bool(found and found.digest == recorded)


def on_disk(records: Records, contents: "Contents", place: Place) -> Resource | None:
    path, top = place.pattern.prefix, records.subject.repo.root
    if os.path.isdir(top / path):
        files = dict(_walk(str(top), path, Ignored(records.subject, path)))
    elif os.path.isfile(top / path):
        files = {path: os.stat(top / path)}
    else:
        return None
    return _resource(place.name, path, contents.hashes.of(files, *_kind(is_legacy=place.is_legacy)))


def folder_digest(digests: Mapping[str, str]) -> str:
    listing = json.dumps([{"md5": digests[name], "relpath": name} for name in sorted(digests)])
    return hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest() + ".dir"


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


def _kind(*, is_legacy: bool) -> "tuple[str, Callable[[], Hasher] | None]":
    return ("md5-dos2unix", _Dos2Unix) if is_legacy else ("md5", None)


class _Dos2Unix:
    """Before version 3, DVC dropped the CR of each CRLF in every MiB that began like text."""

    def __init__(self) -> None:
        self._md5 = hashlib.md5(usedforsecurity=False)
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
