"""The files that the system shows as opened, whichever library or program opened them.

This is the net beneath the probe's list of native readers. Only Linux tells, through inotify.
"""

import ctypes
import os
import struct
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from phasegate_hooks.basics.paths import join
from phasegate_hooks.watching.tree import walk

_IN_OPEN, _IN_Q_OVERFLOW, _IN_ISDIR = 0x20, 0x4000, 0x40000000
_EVENT = struct.Struct("iIII")
_MOST_WATCHES = 2000
"""All of a user's programs share an allowance, which can be as low as 8,192."""
_MOST_FROM_FOLDER = 200
"""After so many files a folder counts whole, and an epoch over images would only cost time."""
_READING_SECONDS = 0.05


class Opened:
    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.is_complete = False
        """False where the system cannot tell, or could not tell all."""


@contextmanager
def listening(top: Path) -> Iterator[Opened]:
    """The result is filled in when the block ends."""
    opened = Opened()
    if sys.platform != "linux":
        yield opened
        return
    libc = ctypes.CDLL(None)
    if (descriptor := libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) < 0:
        yield opened
        return
    try:
        watches, done = _Watches(libc, descriptor, top), threading.Event()
        reader = threading.Thread(target=watches.read_until, args=(done,))
        reader.start()
        try:
            yield opened
        finally:
            done.set()
            reader.join()
        opened.paths, opened.is_complete = watches.opened(), watches.is_complete
    finally:
        os.close(descriptor)


class _Watches:
    def __init__(self, libc: ctypes.CDLL, descriptor: int, top: Path) -> None:
        self._libc = libc
        self._descriptor = descriptor
        self._paths: dict[int, str] = {}
        self._names: dict[int, set[bytes]] = defaultdict(set)
        places = _places(top)
        for path in islice(places, _MOST_WATCHES):
            watch = libc.inotify_add_watch(descriptor, os.fsencode(top / path), _IN_OPEN)
            self._paths.setdefault(watch, path)
        self.is_complete = -1 not in self._paths and next(places, None) is None

    def read_until(self, done: threading.Event) -> None:
        while not done.wait(_READING_SECONDS):
            self._read()
        self._read()

    def opened(self) -> set[str]:
        return {
            join(self._paths[watch], os.fsdecode(name))
            for watch, names in self._names.items()
            for name in names
        }

    def _read(self) -> None:
        with suppress(BlockingIOError):
            while True:
                for watch, mask, name in _events(os.read(self._descriptor, 1 << 16)):
                    self._take(watch, mask, name)

    def _take(self, watch: int, mask: int, name: bytes) -> None:
        if mask & _IN_Q_OVERFLOW:
            self.is_complete = False
        elif mask & _IN_OPEN and not mask & _IN_ISDIR:
            self._names[watch].add(name)
            is_crowded = len(self._names[watch]) == _MOST_FROM_FOLDER
            if is_crowded and self._paths[watch]:
                self._libc.inotify_rm_watch(self._descriptor, watch)


def _places(top: Path) -> Iterator[str]:
    """A folder's watch does not see what is opened through a link in it."""
    for folder, files in walk(top):
        yield folder
        links = (file.name for file in files if file.is_symlink() and os.path.isfile(file))
        yield from (join(folder, name) for name in islice(links, _MOST_FROM_FOLDER))


def _events(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    offset = 0
    while offset < len(data):
        watch, mask, _, length = _EVENT.unpack_from(data, offset)
        start = offset + _EVENT.size
        offset = start + length
        yield watch, mask, data[start:offset].rstrip(b"\0")
