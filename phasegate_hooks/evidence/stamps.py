"""Files on disk, told apart by their stat data and never read."""

import marshal
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import filterfalse
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.contract.layout import is_within
from phasegate_hooks.contract.patterns import NEVER_AN_INPUT, Pattern
from phasegate_hooks.evidence.listings import listings
from phasegate_hooks.git.batches import Batch, batches, spread
from phasegate_hooks.git.ctimes import SECOND_NS, TICK_NS, Ctimes, is_coarse
from phasegate_hooks.git.files import opened
from phasegate_hooks.git.repository import Repository

Stamp = tuple[int, int, int, int]
"""Size, inode, mtime and ctime."""
_Look = tuple[list[str] | None, bytes, int]
"""The names that are left, if some have gone, and the rest of a `Packed`."""
MANY_FILES = 30_000
"""From here on, a look on several cores is quicker than the commit hook's memo."""
_COARSE_STEP_NS = 2 * SECOND_NS + TICK_NS

stamp: Callable[[os.stat_result], Stamp] = attrgetter(
    "st_size", "st_ino", "st_mtime_ns", "st_ctime_ns"
)
"""For a file that we never link. `Stamps.of` serves for any."""
# Windows gives the time of creation as ctime.
changed_ns: Callable[[Stamp], int] = itemgetter(2 if os.name == "nt" else 3)


def is_settled(change_ns: int, moment_ns: int) -> bool:
    """Would any write from that moment on have got another time?"""
    return change_ns < moment_ns - (_COARSE_STEP_NS if is_coarse(change_ns) else TICK_NS)


class Packed(NamedTuple):
    """Files of one folder, with the ctimes that they really have. A warm hook needs no more."""

    folder: str
    names: list[str]
    stamps: bytes
    changed_ns: int
    """The latest among them."""

    @property
    def paths(self) -> list[str]:
        return [*map((self.folder and f"{self.folder}/").__add__, self.names)]

    @property
    def is_recent(self) -> bool:
        return self.changed_ns >= time.time_ns() - _COARSE_STEP_NS


def look_at(top: Path, files: Mapping[str, list[str]]) -> list[Packed]:
    """Names by folder. Those that have gone are left out."""
    given = batches(files)
    if sum(map(len, files.values())) < MANY_FILES:
        # By whole paths and in this process, where the commit hook's memo can follow.
        found = [_look_at(None, os.path.join(top, it.folder, ""), it.names) for it in given]
    else:
        found = spread(partial(_look_into, top), given)
    return [
        Packed(folder, left or names, stamps, latest)
        for (folder, names), (left, stamps, latest) in zip(given, found, strict=True)
        if left != []
    ]


def _look_into(top: Path, batch: Batch) -> _Look:
    with opened(top, batch.folder) as (folder, start):
        return _look_at(folder, start, batch.names)


def _look_at(folder: int | None, start: str, names: list[str]) -> _Look:
    """The inner loop for large data."""
    found, gone, is_open = [], set(), folder is not None
    for name in names:
        try:
            status = os.lstat(name, dir_fd=folder) if is_open else os.lstat(start + name)
            found.append(stamp(status))
        except OSError:
            gone.add(name)
    left = [name for name in names if name not in gone] if gone else None
    return left, pack(found), max(map(changed_ns, found), default=0)


def pack(stamps: list[Stamp]) -> bytes:
    # Many times faster than text. Later versions of marshal write equal values differently.
    return marshal.dumps(stamps, 2)


class Stamps:
    """A stamp stands for the bytes that are read after `settle` has said yes to it."""

    def __init__(self, repo: Repository) -> None:
        self.ctimes = Ctimes(repo)

    def of(self, status: os.stat_result) -> Stamp:
        return status.st_size, status.st_ino, status.st_mtime_ns, self.ctimes.of(status)

    def below(self, top: Path, paths: list[str]) -> dict[str, Stamp]:
        """By path, without those that have gone."""
        return dict(self.unpack(look_at(top, {"": paths})))

    def unpack(self, looks: Iterable[Packed]) -> Iterator[tuple[str, Stamp]]:
        for packed in looks:
            yield from zip(packed.paths, self.without_our_links(packed), strict=True)

    def without_our_links(self, packed: Packed) -> list[Stamp]:
        found: list[Stamp] = marshal.loads(packed.stamps)
        if found and (caused := self.ctimes.caused):
            for n, (size, inode, mtime, ctime) in enumerate(found):
                if (ours := caused.get(inode)) and ours[0] == ctime:
                    found[n] = size, inode, mtime, ours[1]
        return found

    @classmethod
    def unsettled(cls, stamps: dict[str, Stamp]) -> str | None:
        """`settle` for many, which names the first that it says no to."""
        if max(map(changed_ns, stamps.values()), default=0) < time.time_ns() - _COARSE_STEP_NS:
            return None
        return next((name for name, found in stamps.items() if not cls.settle(found)), None)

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
        self,
        root: Path,
        patterns: Iterable[Pattern],
        stamps: Stamps,
        watched: Mapping[str, set[str]],
    ) -> None:
        """`watched` are the files, by folder, whose stamps someone else compares."""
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
            for prefix, files, links, folders, _ in listings(self._root, [""], pattern):
                paths += (path for path in (*links, *folders) if is_within(path, pattern.prefix))
                watched = self._watched.get(prefix[:-1], ())
                paths += map(prefix.__add__, filterfalse(watched.__contains__, files))
        return self._stamps.below(self._root, paths)
