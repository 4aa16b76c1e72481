"""A bounded folder of small JSON values. Whatever goes wrong with it is a miss."""

import json
import os
from _blake2 import blake2b  # hashlib would load OpenSSL, at a cost to every warm hook.
from contextlib import suppress
from pathlib import Path
from typing import Any

from phasegate_hooks import __version__
from phasegate_hooks.contract.layout import MIB

MOST_FILES = 4000
MOST_BYTES = 64 * MIB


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
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._puts = 0

    def get(self, *key: object) -> Any:
        name = digest(__version__, *key)
        path = f"{self._folder}/{name}"
        try:
            with open(path, "rb") as file:
                data = file.read()
            os.utime(path)
        except OSError:
            return None
        return unsealed(name, data)

    def put(self, *key: object, value: Any) -> None:
        name = digest(__version__, *key)
        with suppress(OSError):
            if self._folder.is_file():
                self._folder.unlink()
            write_atomically(self._folder / name, sealed(name, value))
            if self._puts % 500 == 0:
                self._prune()
        self._puts += 1

    def drop(self, *key: object) -> None:
        with suppress(OSError):
            (self._folder / digest(__version__, *key)).unlink()

    def _prune(self) -> None:
        """Keep what was used last."""
        files = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
        files.sort(key=lambda file: file[0].st_mtime_ns, reverse=True)
        total = 0
        for count, (status, path) in enumerate(files):
            total += status.st_size
            if count >= MOST_FILES or total > MOST_BYTES:
                os.unlink(path)
