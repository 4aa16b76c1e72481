"""Where the probe writes: for each process, a file of notes and a file of arrays."""

from __future__ import annotations

import marshal
import os
import time
from _thread import RLock
from collections.abc import Callable
from typing import Any

FOLDER, TOP, CAPTURES = "PHASEGATE_PROBE", "PHASEGATE_PROBE_TOP", "PHASEGATE_PROBE_CAPTURES"
MARSHAL_VERSION = 4


class _Files:
    """Unbuffered, since workers and notebook kernels are killed without warning."""

    def __init__(self) -> None:
        self.name = f"{os.getpid()}-{time.time_ns()}"
        self.lock = RLock()
        self._descriptors: dict[str, int] = {}

    def append(self, suffix: str, data: bytes | memoryview) -> int:
        """Gives the offset."""
        with self.lock:
            if suffix not in self._descriptors:
                flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
                path = os.path.join(_folder, self.name + suffix)
                self._descriptors[suffix] = os.open(path, flags, 0o600)
            offset = os.lseek(descriptor := self._descriptors[suffix], 0, os.SEEK_END)
            while data:
                data = data[os.write(descriptor, data) :]
            return offset


_folder = os.environ.get(FOLDER, "")
_files = _Files()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Files.__init__(_files))


def note(kind: str, *facts: Any) -> None:
    """`facts` are plain values."""
    _files.append(".notes", marshal.dumps((kind, *facts), MARSHAL_VERSION))


def keep(data: memoryview) -> tuple[str, int]:
    """The file that now has the bytes, and their offset."""
    return f"{_files.name}.arrays", _files.append(".arrays", data)


def guarded(function: Callable[..., Any], *arguments: Any, spoils: str = "calls") -> Any:
    """The command goes on whatever happens here. What the probe `spoils` is refused afterwards."""
    try:
        return function(*arguments)
    except Exception as error:
        try:
            note("failure", spoils, f"{type(error).__name__}: {error}")
        except OSError:
            # The disk may be full. Without the folder's mark, nothing in it is believed.
            _remove(os.path.join(_folder, "whole"))
        return None


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return
