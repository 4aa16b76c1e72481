"""Files on disk, told apart by their stat data and never read."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from phasegate_hooks.contract.layout import is_within, join
from phasegate_hooks.contract.patterns import NEVER_AN_INPUT, Pattern
from phasegate_hooks.git.ctimes import SECOND_NS, TICK_NS, Ctimes, is_coarse
from phasegate_hooks.git.repository import Repository

Stamp = tuple[int, int, int, int]
"""Size, inode, mtime and ctime."""
_COARSE_STEP_NS = 2 * SECOND_NS + TICK_NS


def stamp(status: os.stat_result) -> Stamp:
    """For a file that we never link. `Stamps.of` serves for any."""
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def changed_ns(stamp: Stamp) -> int:
    _, _, mtime, ctime = stamp
    return mtime if os.name == "nt" else ctime  # Windows gives the time of creation as ctime.


class Stamps:
    """A stamp stands for the bytes that are read after `settle` has said yes to it."""

    def __init__(self, repo: Repository) -> None:
        self.ctimes = Ctimes(repo)

    def of(self, status: os.stat_result) -> Stamp:
        return status.st_size, status.st_ino, status.st_mtime_ns, self.ctimes.of(status)

    @staticmethod
    def settle(stamp: Stamp) -> bool:
        """Would another write change the stamp? A tick of the clock is waited out, but no more."""
        changed = changed_ns(stamp)
        age = time.time_ns() - changed
        if is_coarse(changed) or age < -TICK_NS:  # A file server's clock may be ahead of ours.
            return abs(age) > _COARSE_STEP_NS
        if age < TICK_NS:
            time.sleep((TICK_NS - age) / SECOND_NS)
        return True


def walk(root: Path, start: str, pattern: Pattern) -> Iterator[tuple[str, os.stat_result]]:
    """The files from `start` down that match, and the links and folders that could lead to one."""
    top = os.path.join(root, "")
    pending = [start]
    while pending:
        path = pending.pop()
        try:
            status = os.lstat(top + path)
            is_way = stat.S_ISDIR(status.st_mode) or stat.S_ISLNK(status.st_mode)
            if not (pattern.reaches(path) if is_way else pattern.matches(path)):
                continue
            yield path, status
            if not stat.S_ISDIR(status.st_mode):
                continue
            if is_within(path, pattern.prefix):
                names = os.listdir(top + path)
            else:
                names = [pattern.prefix[len(path) :].lstrip("/").partition("/")[0]]
        except OSError:
            continue  # What cannot be looked at is absent for a check too.
        pending += (join(path, name) for name in names if name not in (".git", NEVER_AN_INPUT))


class ChangeDetector:
    """Tells whether anything happened to some files, even a change that was undone."""

    def __init__(self, root: Path, patterns: Iterable[Pattern], stamps: Stamps) -> None:
        self._stamps = stamps
        self._root = root
        self._patterns = list(patterns)
        self._before = self._look()

    def saw_change(self) -> bool:
        after = self._look()
        if after.keys() != self._before.keys():
            return True
        changed = (path for path, now in after.items() if now != self._before[path])
        # Python changes a folder's time when it first puts bytecode there.
        return any(not os.path.isdir(self._root / path / NEVER_AN_INPUT) for path in changed)

    def _look(self) -> dict[str, Stamp]:
        return {
            path: self._stamps.of(status)
            for pattern in self._patterns
            for path, status in walk(self._root, "", pattern)
            if path and is_within(path, pattern.prefix)
        }
