"""Hard links whose making and removal do not count as a change to the user's file.

Both move its ctime, which is the one time that `cp -p` and `tar` cannot put back. So each ctime
that we cause is noted with the one that the file had before. Any other ctime is someone else's.
"""

import os
import time
from array import array
from contextlib import suppress
from functools import cached_property

from phasegate_hooks.git.repository import Repository

SECOND_NS = 10**9
# File times come from a clock that moves in ticks: up to 10 ms on Linux, and 16 ms on Windows.
TICK_NS = 20 * 10**6
MOST_FILES = 500_000
_KEPT_NS = 30 * 24 * 3600 * SECOND_NS


def is_coarse(time_ns: int) -> bool:
    """Some file systems keep whole seconds, or every other one."""
    return time_ns % SECOND_NS == 0


class Ctimes:
    def __init__(self, repo: Repository) -> None:
        self._file = repo.shared_dir / "ctimes-v1"
        self._unsaved: dict[int, tuple[int, int]] = {}
        self._latest_ns = 0

    @cached_property
    def caused(self) -> dict[int, tuple[int, int]]:
        """By inode: the last ctime that we caused, and that of the last change by anyone else."""
        return self._read()

    def of(self, status: os.stat_result) -> int:
        ours = self.caused.get(status.st_ino)
        return ours[1] if ours and ours[0] == status.st_ctime_ns else status.st_ctime_ns

    def link(self, source: str, target: str) -> None:
        before = os.lstat(source)
        os.link(source, target)
        self._note(before, os.lstat(source))

    def unlink(self, source: str, target: str) -> None:
        """Remove `target`, which may or may not still be a link to `source`."""
        before = os.lstat(target)
        os.unlink(target)
        with suppress(OSError):
            self._note(before, os.lstat(source))

    def settle(self) -> None:
        """Wait until a write would get another ctime than the last that we caused."""
        if (left := min(self._latest_ns + TICK_NS - time.time_ns(), TICK_NS)) > 0:
            time.sleep(left / SECOND_NS)

    def save(self) -> None:
        """Whatever is lost here, to damage or to another run, costs a miss and no more."""
        if not self._unsaved:
            return
        oldest = self._latest_ns - _KEPT_NS
        kept = {i: t for i, t in self._read().items() if t[0] > oldest and i not in self._unsaved}
        kept |= self._unsaved
        inodes = [*kept][-max(MOST_FILES, len(self._unsaved)) :]
        numbers = array("Q", [*inodes, *(kept[i][n] for n in (0, 1) for i in inodes)])
        self.settle()
        partial = self._file.with_suffix(f".{os.getpid()}")
        with suppress(OSError):
            try:
                partial.parent.mkdir(exist_ok=True)
                partial.write_bytes(numbers)
                partial.replace(self._file)
            finally:
                partial.unlink(missing_ok=True)
        self._unsaved = {}

    def _note(self, before: os.stat_result, after: os.stat_result) -> None:
        caused = after.st_ctime_ns
        if (
            before.st_ino == after.st_ino
            and before.st_mtime_ns == after.st_mtime_ns
            and before.st_size == after.st_size
            and 0 < before.st_ctime_ns < caused
            and not is_coarse(caused)  # A write in the same second would pass for ours.
        ):
            self._unsaved[after.st_ino] = self.caused[after.st_ino] = caused, self.of(before)
            self._latest_ns = caused

    def _read(self) -> dict[int, tuple[int, int]]:
        try:
            numbers = array("Q", self._file.read_bytes())
            count = len(numbers) // 3
            times = zip(numbers[count : 2 * count], numbers[2 * count :], strict=True)
            return dict(zip(numbers[:count], times, strict=True))
        except (OSError, ValueError):
            return {}
