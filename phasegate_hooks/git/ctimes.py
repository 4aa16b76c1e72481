"""Hard links whose making and removal do not count as a change to the user's file.

Both move its ctime, which is the one time that `cp -p` and `tar` cannot put back. So each ctime
that we cause is noted with the one that the file had before. Any other ctime is someone else's.
"""

import os
import time
from array import array
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from operator import attrgetter, itemgetter
from pathlib import Path

from phasegate_hooks.git.batches import Batch, batches, spread
from phasegate_hooks.git.files import opened
from phasegate_hooks.git.repository import Repository

SECOND_NS = 10**9
# File times come from a clock that moves in ticks: up to 10 ms on Linux, and 16 ms on Windows.
TICK_NS = 20 * 10**6
MOST_FILES = 500_000
_RECORD_BYTES = 3 * 8
_KEPT_NS = 30 * 24 * 3600 * SECOND_NS
_kept = attrgetter("st_ino", "st_size", "st_mtime_ns")

_Files = Mapping[str, Iterable[str]]
"""Names by folder."""
_Change = tuple[int, int, int]
"""An inode, the ctime that it had, and the one that we gave it."""


def is_coarse(time_ns: int) -> bool:
    """Some file systems keep whole seconds, or every other one."""
    return time_ns % SECOND_NS == 0


class Ctimes:
    def __init__(self, repo: Repository) -> None:
        self._file = repo.shared_dir / "ctimes-v1"
        self._loaded = b""
        self._unsaved_ns = 0
        """The first ctime that we have caused and not saved."""
        self._latest_ns = 0

    @cached_property
    def caused(self) -> dict[int, tuple[int, int]]:
        """By inode: the last ctime that we caused, and that of the last change by anyone else."""
        self._loaded = self._read()
        return dict(_records(self._loaded))

    @cached_property
    def saved(self) -> int:
        """How many earlier runs have noted, which is known without reading them."""
        try:
            return self._file.stat().st_size // _RECORD_BYTES
        except OSError:
            return 0

    def of(self, status: os.stat_result) -> int:
        ours = self.caused.get(status.st_ino)
        return ours[1] if ours and ours[0] == status.st_ctime_ns else status.st_ctime_ns

    def link(self, source: Path, target: Path, files: _Files) -> list[tuple[str, str, int]]:
        """From below one top to below another. Gives folder, name and errno of each failure."""
        results = spread(partial(_link, source, target), batches(files))
        self._note(changes for changes, _ in results)
        return [failure for _, failures in results for failure in failures]

    def unlink(self, source: Path, target: Path, files: _Files) -> None:
        """Remove them below `target`. They may or may not still be links to those in `source`."""
        self._note(spread(partial(_unlink, source, target), batches(files)))

    def settle(self) -> None:
        """Wait until a write would get another ctime than the last that we caused."""
        if (left := min(self._latest_ns + TICK_NS - time.time_ns(), TICK_NS)) > 0:
            time.sleep(left / SECOND_NS)

    def save(self) -> None:
        """Whatever is lost here, to damage or to another run, costs a miss and no more."""
        if not self._unsaved_ns:
            return
        kept = self.caused
        if (saved := self._read()) != self._loaded:
            kept |= {i: times for i, times in _records(saved) if times > kept.get(i, (0, 0))}
        ages = sorted(map(itemgetter(0), kept.values()))
        # What this run has linked stays, however much that is.
        crowded_out = min(ages[-MOST_FILES:][0], self._unsaved_ns)
        if (oldest := max(crowded_out, self._latest_ns - _KEPT_NS)) > ages[0]:
            kept = {inode: times for inode, times in kept.items() if times[0] >= oldest}
        columns = kept, *(map(itemgetter(n), kept.values()) for n in (0, 1))
        numbers = b"".join(array("Q", [*column]) for column in columns)
        self.settle()
        draft = self._file.with_suffix(f".{os.getpid()}")
        with suppress(OSError):
            try:
                draft.parent.mkdir(exist_ok=True)
                draft.write_bytes(numbers)
                draft.replace(self._file)
            finally:
                draft.unlink(missing_ok=True)
        self._unsaved_ns = 0

    def _note(self, batched: Iterable[list[_Change]]) -> None:
        # In the order of time, since a file can have names in several batches.
        if not (changes := sorted(chain.from_iterable(batched), key=itemgetter(2))):
            return
        known = self.caused
        for inode, was, caused in changes:
            ours = known.get(inode)
            known[inode] = caused, ours[1] if ours and ours[0] == was else was
        self._unsaved_ns, self._latest_ns = self._unsaved_ns or changes[0][2], changes[-1][2]

    def _read(self) -> bytes:
        try:
            return self._file.read_bytes()
        except OSError:
            return b""


def _records(data: bytes) -> Iterable[tuple[int, tuple[int, int]]]:
    count, rest = divmod(len(data), _RECORD_BYTES)
    numbers = array("Q", b"" if rest else data)
    times = zip(numbers[count : 2 * count], numbers[2 * count :], strict=True)
    return zip(numbers[:count], times, strict=True)


def _link(
    source: Path, target: Path, batch: Batch
) -> tuple[list[_Change], list[tuple[str, str, int]]]:
    looks, failures = [], []
    with opened(source, batch.folder) as (theirs, old), opened(target, batch.folder) as (ours, new):
        for name in batch.names:
            try:
                before = os.lstat(old + name, dir_fd=theirs)
                os.link(old + name, new + name, src_dir_fd=theirs, dst_dir_fd=ours)
                looks.append((before, os.lstat(old + name, dir_fd=theirs)))
            except OSError as error:
                failures.append((batch.folder, name, error.errno or 0))
    return _changes(looks), failures


def _unlink(source: Path, target: Path, batch: Batch) -> list[_Change]:
    looks = []
    with opened(source, batch.folder) as (theirs, old), opened(target, batch.folder) as (ours, new):
        for name in batch.names:
            try:
                before = os.lstat(new + name, dir_fd=ours)
                os.unlink(new + name, dir_fd=ours)
                looks.append((before, os.lstat(old + name, dir_fd=theirs)))
            except OSError:
                continue
    return _changes(looks)


def _changes(looks: list[tuple[os.stat_result, os.stat_result]]) -> list[_Change]:
    """Where nothing moved but the ctime, from a look before our call to one after it."""
    return [
        (after.st_ino, before.st_ctime_ns, after.st_ctime_ns)
        for before, after in looks
        if 0 < before.st_ctime_ns < after.st_ctime_ns
        and after.st_ctime_ns % SECOND_NS  # On a coarse clock, a later write would pass for ours.
        and _kept(before) == _kept(after)
    ]
