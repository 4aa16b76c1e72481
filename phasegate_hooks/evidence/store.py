"""A bounded folder of small JSON values. Whatever goes wrong with it is a miss."""

import json
import os
import time
from _blake2 import blake2b  # hashlib would load OpenSSL, at a cost to every warm hook.
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from phasegate_hooks.contract.layout import MIB

MOST_FILES = 4000
MOST_BYTES = 64 * MIB

PACKAGE = os.path.dirname(os.path.dirname(__file__))
_NOT_OUR_CODE = ("__pycache__", "templates")
_LOADED_NS = time.time_ns()
_COARSEST_TICK_NS = 2 * 10**9


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def checksum(name: str, data: bytes) -> str:
    return blake2b(data, key=name.encode(), digest_size=16).hexdigest()


def sealed(name: str, value: Any) -> bytes:
    """One line of JSON with a checksum, so that damage shows."""
    payload = json.dumps(value).encode()
    return checksum(name, payload).encode() + b" " + payload


def unsealed(name: str, data: bytes) -> Any:
    """None if it is damaged, or was sealed under another name."""
    seal, _, payload = data.partition(b" ")
    return json.loads(payload) if seal == checksum(name, payload).encode() else None


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


class Store:
    """What our code has worked out. Any change to that code makes all of it a miss."""

    def __init__(self, folder: Path, edition: str | None = None) -> None:
        self._folder = folder
        self._edition = edition
        self._puts = 0

    @cached_property
    def lasting(self) -> "Store":
        """For facts that hold under any code, such as a file's hash. A key names their format."""
        return Store(self._folder, "lasting")

    def get(self, *key: object) -> Any:
        name = self._name(key)
        path = f"{self._folder}/{name}"
        try:
            with open(path, "rb") as file:
                data = file.read()
            os.utime(path)
        except OSError:
            return None
        return unsealed(name, data)

    def put(self, *key: object, value: Any) -> None:
        name = self._name(key)
        with suppress(OSError):
            if self._folder.is_file():
                self._folder.unlink()
            write_atomically(self._folder / name, sealed(name, value))
            if self._puts % 500 == 0:
                self._prune()
        self._puts += 1

    def drop(self, *key: object) -> None:
        with suppress(OSError):
            (self._folder / self._name(key)).unlink()

    def _name(self, key: tuple[object, ...]) -> str:
        self._edition = self._edition or _edition(self.lasting)
        return digest(self._edition, *key)

    def _prune(self) -> None:
        """Keep what was used last."""
        files = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
        files.sort(key=lambda file: file[0].st_mtime_ns, reverse=True)
        total = 0
        for count, (status, path) in enumerate(files):
            total += status.st_size
            if count >= MOST_FILES or total > MOST_BYTES:
                os.unlink(path)


def _edition(lasting: Store) -> str:
    """A digest of our own files. By content, so that two installs of one commit share values."""
    try:
        files = {entry.path: entry.stat() for entry in _files_in(PACKAGE)}
        # Only ctime tells apart two wheels whose dates are fixed.
        stamps = [(p, s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for p, s in files.items()]
        changed_ns = max(status.st_ctime_ns for status in files.values())
        if not (edition := lasting.get("edition", stamps)):
            contents = (checksum("code", Path(path).read_bytes()) for path in sorted(files))
            edition = digest([path[len(PACKAGE) :] for path in sorted(files)], *contents)
            if changed_ns < _LOADED_NS - _COARSEST_TICK_NS:
                lasting.put("edition", stamps, value=edition)
    except OSError:
        return os.urandom(16).hex()
    # A server that was upgraded while it ran is neither the old code nor the new.
    return digest(edition, _LOADED_NS) if _LOADED_NS < changed_ns <= time.time_ns() else edition


def _files_in(folder: str) -> Iterator[os.DirEntry[str]]:
    for entry in list(os.scandir(folder)):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and entry.name not in _NOT_OUR_CODE:
            yield from _files_in(entry.path)
