"""Hard links whose making and removal do not count as a change to the user's file.

Both move its ctime, which is the one time that `cp -p` and `tar` cannot put back. So each ctime
that we cause is noted with the one that the file had before. Any other ctime is someone else's.
"""

import os
import time
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter

from phasegate_hooks.inputs.filesystem import OpenFolder
from phasegate_hooks.store import Store

SECOND_NS = 10**9
# File times come from a clock that moves in ticks: up to 10 ms on Linux, and 16 ms on Windows.
TICK_NS = 20 * 10**6
MOST_FILES = 500_000

_all_but_ctime = attrgetter("st_ino", "st_size", "st_mtime_ns")


def is_coarse(time_ns: int) -> bool:
    """Some file systems keep whole seconds, or every other one."""
    return time_ns % SECOND_NS == 0


class Ctimes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._new: dict[int, tuple[int, int]] = {}
        self._latest_ns = 0

    def stamp(self, status: os.stat_result) -> tuple[int, int, int, int]:
        """Size, inode, mtime, and when anyone else last changed the file."""
        inode, ctime = status.st_ino, status.st_ctime_ns
        if (ours := self._known.get(inode)) and ours[0] == ctime:
            ctime = ours[1]
        return status.st_size, inode, status.st_mtime_ns, ctime

    def link(self, name: str, source: OpenFolder, target: OpenFolder) -> None:
        original = source.start + name
        before = os.lstat(original, dir_fd=source.fd)
        os.link(original, target.start + name, src_dir_fd=source.fd, dst_dir_fd=target.fd)
        self._note(before, os.lstat(original, dir_fd=source.fd))

    def unlink(self, names: Iterable[str], source: OpenFolder, target: OpenFolder) -> None:
        """A link in `target` may no longer lead to its original, or may be gone."""
        for name in names:
            try:
                before = os.lstat(target.start + name, dir_fd=target.fd)
                os.unlink(target.start + name, dir_fd=target.fd)
                self._note(before, os.lstat(source.start + name, dir_fd=source.fd))
            except OSError:  # `suppress` is slow for a hundred thousand files.
                continue

    def settle(self) -> None:
        """Wait until a write would get another ctime than the last that we caused."""
        if (left := min(self._latest_ns + TICK_NS - time.time_ns(), TICK_NS)) > 0:
            time.sleep(left / SECOND_NS)

    def save(self) -> None:
        if self._new:
            notes = self._load()
            for inode in notes.keys() & self._new.keys():
                del notes[inode]
            notes |= self._new
            most = max(MOST_FILES, len(self._new))
            self.settle()
            # Flat lists of numbers are the quickest to read back.
            columns = [*notes], *zip(*notes.values(), strict=True)
            self._store.put("ctimes", value=[column[-most:] for column in columns])

    @cached_property
    def _known(self) -> dict[int, tuple[int, int]]:
        return self._load()

    def _load(self) -> dict[int, tuple[int, int]]:
        """By inode, oldest first: the last ctime that we caused, and the one that it hides."""
        inodes, caused, hidden = self._store.get("ctimes") or ((), (), ())
        return dict(zip(inodes, zip(caused, hidden, strict=True), strict=True))

    def _note(self, before: os.stat_result, after: os.stat_result) -> None:
        caused = after.st_ctime_ns
        has_moved = 0 < before.st_ctime_ns < caused
        # On a coarse clock, a later write would pass for ours.
        if has_moved and _all_but_ctime(before) == _all_but_ctime(after) and not is_coarse(caused):
            _, inode, _, hidden = self.stamp(before)
            self._new[inode] = self._known[inode] = caused, hidden
            self._latest_ns = caused
