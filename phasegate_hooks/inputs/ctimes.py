"""Hard links whose making and removal do not count as a change to the user's file.

Both move its ctime, which is the one time that `cp -p` and `tar` cannot put back. So each ctime
that we cause is noted with the one that the file had before. Any other ctime is someone else's.
"""

import os
import time
from contextlib import suppress
from functools import cached_property
from operator import attrgetter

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

    def of(self, status: os.stat_result) -> int:
        """When anyone else last changed the file."""
        ours = self._new.get(status.st_ino) or self._saved.get(status.st_ino)
        return ours[1] if ours and ours[0] == status.st_ctime_ns else status.st_ctime_ns

    def link(self, original: str, link: str) -> None:
        before = os.lstat(original)
        os.link(original, link)
        self._note(before, os.lstat(original))

    def unlink(self, original: str, link: str) -> None:
        """`link` may no longer lead to the original, or may be gone."""
        with suppress(OSError):
            before = os.lstat(link)
            os.unlink(link)
            self._note(before, os.lstat(original))

    def settle(self) -> None:
        """Wait until a write would get another ctime than the last that we caused."""
        if (left := min(self._latest_ns + TICK_NS - time.time_ns(), TICK_NS)) > 0:
            time.sleep(left / SECOND_NS)

    def save(self) -> None:
        if self._new:
            others = [item for item in self._load().items() if item[0] not in self._new]
            kept = [*others, *self._new.items()][-max(MOST_FILES, len(self._new)) :]
            self.settle()
            self._store.put("ctimes", value=kept)

    @cached_property
    def _saved(self) -> dict[int, tuple[int, int]]:
        return self._load()

    def _load(self) -> dict[int, tuple[int, int]]:
        """By inode, oldest first: the last ctime that we caused, and the one that it hides."""
        return dict(self._store.get("ctimes") or ())

    def _note(self, before: os.stat_result, after: os.stat_result) -> None:
        has_moved = 0 < before.st_ctime_ns < after.st_ctime_ns
        # On a coarse clock, a later write would pass for ours.
        is_ours = _all_but_ctime(before) == _all_but_ctime(after) and not is_coarse(
            after.st_ctime_ns
        )
        if has_moved and is_ours:
            self._new[after.st_ino] = after.st_ctime_ns, self.of(before)
            self._latest_ns = after.st_ctime_ns
