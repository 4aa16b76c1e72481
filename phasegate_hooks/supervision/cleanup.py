"""Ending all the processes of a check. As a program, it clears up after a phasegate that died."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from phasegate_hooks.inputs.filesystem import remove
from phasegate_hooks.supervision.watcher import RUN_ID

# Time to clean up after each signal. srun needs the second one to cancel its job.
_SECONDS_AFTER_INTERRUPT = 0.5
_SECONDS_AFTER_TERMINATE = 3.0


def end_tree(run_id: str, group: int | None) -> None:
    """Interrupt, then terminate, then kill."""
    members: set[psutil.Process] = set()

    def send(stop: Callable[[psutil.Process], None], patience: float) -> None:
        members.update(_members(run_id, group))
        for member in filter(_is_alive, members):
            with suppress(psutil.Error):
                stop(member)
        deadline = time.monotonic() + patience
        while any(map(_is_alive, members)) and time.monotonic() < deadline:
            time.sleep(0.01)

    try:
        if sys.platform != "win32":
            send(lambda member: member.send_signal(signal.SIGINT), _SECONDS_AFTER_INTERRUPT)
        send(psutil.Process.terminate, _SECONDS_AFTER_TERMINATE)
    finally:
        # Also reached by a second Ctrl-C, which asks for haste and not for orphans.
        send(psutil.Process.kill, _SECONDS_AFTER_INTERRUPT)


def _members(run_id: str, group: int | None) -> list[psutil.Process]:
    """A daemon leaves both its parent and its group, but it keeps its environment."""
    found = []
    for other in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            in_group = sys.platform != "win32" and os.getpgid(other.pid) == group
            if in_group or other.environ().get(RUN_ID) == run_id:
                found += [other, *other.children(recursive=True)]
    return found


def _is_alive(member: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
    return False


def clear_up(checks: Mapping[str, int | None], folders: Mapping[str, str]) -> None:
    """Each check with its process group, and each folder with the lock that guards it."""
    locks = {Path(f): FileLock(lock) for f, lock in folders.items() if os.path.lexists(f)}
    for lock in locks.values():
        with suppress(Timeout):
            lock.acquire(timeout=0)  # The next run must not meet the checks of this one.
    with ThreadPoolExecutor(len(checks) or 1) as pool:
        pool.map(end_tree, checks, checks.values())
    for folder, lock in locks.items():
        with lock:
            remove(folder)


if __name__ == "__main__":
    clear_up(*json.loads(sys.argv[1]))
