"""Files on disk, told apart by their stat data and never read."""

import os
import time
from collections.abc import Callable, Container, Iterable
from operator import attrgetter, itemgetter
from pathlib import Path

from phasegate_hooks.basics.paths import is_within
from phasegate_hooks.basics.patterns import NEVER_AN_INPUT, Pattern
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.inputs.ctimes import SECOND_NS, TICK_NS, Ctimes, is_coarse
from phasegate_hooks.inputs.filesystem import OpenFolder
from phasegate_hooks.inputs.listings import listings

Stamp = tuple[int, int, int, int]
"""Size, inode, mtime and ctime."""

_COARSE_STEP_NS = 2 * SECOND_NS + TICK_NS

stamp: Callable[[os.stat_result], Stamp] = attrgetter(
    "st_size", "st_ino", "st_mtime_ns", "st_ctime_ns"
)
"""For a file that we never link. `Stamps.of` serves for any."""
# Windows gives the time of creation as ctime.
changed_ns: Callable[[Stamp], int] = itemgetter(2 if os.name == "nt" else 3)


class Stamps:
    """A stamp stands for the bytes that are read after `settle` has said yes to it."""

    def __init__(self, repo: Repository) -> None:
        self.ctimes = Ctimes(repo.store)
        self.of = self.ctimes.stamp

    def below(self, folder: str | Path, paths: Iterable[str]) -> dict[str, Stamp]:
        """By path, without those that have gone."""
        found = {}
        with OpenFolder(folder) as opened:
            start, fd, of = opened.start, opened.fd, self.of
            for path in paths:
                try:
                    found[path] = of(os.lstat(start + path, dir_fd=fd))
                except OSError:  # `suppress` is slow for a hundred thousand files.
                    continue
        return found

    @classmethod
    def unsettled(cls, stamps: dict[str, Stamp]) -> str | None:
        """`settle` for many, which names the first that it says no to."""
        long_ago = time.time_ns() - _COARSE_STEP_NS
        recent = (name for name, found in stamps.items() if changed_ns(found) >= long_ago)
        return next((name for name in recent if not cls.settle(stamps[name])), None)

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


class ChangeDetector:
    """Tells whether anything happened to some files, even a change that was undone."""

    def __init__(
        self, root: Path, patterns: Iterable[Pattern], stamps: Stamps, watched: Container[str]
    ) -> None:
        """`watched` are the files whose stamps someone else compares."""
        self._root = root
        self._patterns = list(patterns)
        self._stamps = stamps
        self._watched = watched
        self._before = self._look()

    def saw_change(self) -> bool:
        after = self._look()
        if after.keys() != self._before.keys():
            return True
        changed = (path for path, now in after.items() if now != self._before[path])
        # Python changes a folder's time when it first puts bytecode there.
        return any(not os.path.isdir(self._root / path / NEVER_AN_INPUT) for path in changed)

    def _look(self) -> dict[str, Stamp]:
        paths: list[str] = []
        for pattern in self._patterns:
            for listing in listings(self._root, [""], pattern):
                on_the_way = (*listing.links, *listing.folders)
                paths += (path for path in on_the_way if is_within(path, pattern.prefix))
                paths += (path for path in listing.file_paths if path not in self._watched)
        return self._stamps.below(self._root, paths)
