"""Where the probe writes: a file of notes for each process, and a folder of values for all."""

from __future__ import annotations

import marshal
import os
import shutil
import time
from _thread import RLock
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

FOLDER, TOP, CAPTURES = "PHASEGATE_PROBE", "PHASEGATE_PROBE_TOP", "PHASEGATE_PROBE_CAPTURES"
VALUES, NO_ROOM, UNSUPPORTED = "values", "no-room", "unsupported"
MARSHAL_VERSION = 4
# The command's own outputs come first. Their size is not known, so this much is left for them,
# or three times what we keep if that is more.
LEAST_FREE_BYTES = 100_000_000
_FREE_PER_KEPT = 3
_NOTES_BETWEEN_LOOKS = 1_000_000
_PRIVATE = 0o600
_WRITING = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)

folder = os.environ.get(FOLDER, "")


class _Notes:
    """Unbuffered, since workers and notebook kernels are killed without warning."""

    def __init__(self) -> None:
        self.name = f"{os.getpid()}-{time.time_ns()}"
        self._lock = RLock()
        self._descriptor = -1
        self._status: os.stat_result | None = None

    def append(self, data: bytes) -> None:
        with self._lock:
            if not self._is_open():
                path = os.path.join(folder, f"{self.name}.notes")
                self._descriptor = os.open(path, _WRITING | os.O_APPEND, _PRIVATE)
                self._status = os.fstat(self._descriptor)
            _write(self._descriptor, data)

    def _is_open(self) -> bool:
        """After `os.closerange`, the same number may stand for one of the user's files."""
        try:
            return self._status is not None and os.path.samestat(
                self._status, os.fstat(self._descriptor)
            )
        except OSError:
            return False


class _Room:
    """Keeping values stops for good, in every process, before they could fill the disk."""

    def __init__(self) -> None:
        self.is_left = True
        self.kept = 0
        self.noted = 0

    def take(self, size: int) -> bool:
        if self.is_left:
            wanted = max(LEAST_FREE_BYTES, _FREE_PER_KEPT * (self.kept + size))
            is_marked = os.path.exists(os.path.join(folder, NO_ROOM))
            if is_marked or shutil.disk_usage(folder).free - size < wanted:
                self.is_left = False
                shutil.rmtree(os.path.join(folder, VALUES), ignore_errors=True)
                os.close(os.open(os.path.join(folder, NO_ROOM), _WRITING, _PRIVATE))
            self.kept += size
        return self.is_left


_notes, room = _Notes(), _Room()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Notes.__init__(_notes))


def process() -> str:
    return _notes.name


def note(kind: str, *facts: Any) -> None:
    """`facts` are plain values."""
    _notes.append(marshal.dumps((kind, *facts), MARSHAL_VERSION))


def note_if_room(kind: str, *facts: Any) -> None:
    """For the notes that grow with the number of calls."""
    data = marshal.dumps((kind, *facts), MARSHAL_VERSION)
    room.noted += len(data)
    if room.noted > _NOTES_BETWEEN_LOOKS:
        room.take(room.noted)
        room.noted = 0
    if room.is_left:
        _notes.append(data)


def keep(name: str, size: int, pieces: Iterable[bytes | memoryview]) -> None:
    """The name stands for the content, so a file that another process wrote will do."""
    path = os.path.join(folder, VALUES, name)
    if os.path.exists(path) or not room.take(size):
        return
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    descriptor = os.open(partial := f"{path}.{_notes.name}", _WRITING, _PRIVATE)
    try:
        for piece in pieces:
            _write(descriptor, piece)
    finally:
        os.close(descriptor)
    os.replace(partial, path)


def tell_unsupported(*facts: Any) -> None:
    """phasegate looks out for this file while the command runs. The first to write it stays."""
    with suppress(FileExistsError):
        descriptor = os.open(os.path.join(folder, UNSUPPORTED), _WRITING | os.O_EXCL, _PRIVATE)
        _write(descriptor, marshal.dumps(facts, MARSHAL_VERSION))
        os.close(descriptor)


def forget(name: str, size: int) -> None:
    with suppress(OSError):
        os.unlink(os.path.join(folder, VALUES, name))
        room.kept -= size


def guarded(function: Callable[..., Any], *arguments: Any, spoils: str = "calls") -> Any:
    """The command goes on whatever happens here. What the probe `spoils` is refused afterwards."""
    try:
        return function(*arguments)
    except Exception as error:
        try:
            note("failure", spoils, f"{type(error).__name__}: {error}")
        except OSError:
            # The disk may be full. Without the folder's mark, nothing in it is believed.
            with suppress(OSError):
                os.unlink(os.path.join(folder, "whole"))
        return None


def _write(descriptor: int, data: bytes | memoryview) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
