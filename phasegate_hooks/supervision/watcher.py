"""A process that outlives us, to end our checks and remove our links if we could not.

It is a shell, which costs a millisecond, waiting for a pipe to close. We write a line whenever
what would be left behind changes, and only if the last one names something does it start Python.
"""

import atexit
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

RUN_ID = "PHASEGATE_RUN_ID"
_SCRIPT = """
while read -r line; do left=$line; done
test -z "$left" || exec "$0" -m phasegate_hooks.supervision.cleanup "$left"
"""


class _Watcher:
    def __init__(self) -> None:
        self._lock = Lock()
        self._checks: dict[str, int | None] = {}
        self._folders: dict[str, str] = {}
        self._shell: subprocess.Popen[bytes] | None = None
        atexit.register(self._dismiss)

    def check_runs(self, run_id: str, group: int | None = None) -> None:
        with self._telling():
            self._checks[run_id] = group

    def check_has_ended(self, run_id: str) -> None:
        with self._telling():
            self._checks.pop(run_id, None)

    @contextmanager
    def guarding(self, folder: Path, lock: Path) -> Iterator[None]:
        """After an interrupt in the block, the folder stays the watcher's to remove."""
        with self._telling():
            self._folders[str(folder)] = str(lock)
        yield
        with self._telling():
            del self._folders[str(folder)]

    @contextmanager
    def _telling(self) -> Iterator[None]:
        with self._lock:
            yield
            left = [self._checks, self._folders]
            # Without a shell, as on Windows, the checks run all the same.
            with suppress(OSError):
                self._shell = self._shell or _start()
                assert self._shell.stdin
                self._shell.stdin.write(f"{json.dumps(left) if any(left) else ''}\n".encode())

    def _dismiss(self) -> None:
        if self._shell and not self._checks and not self._folders:
            with self._shell:
                self._shell.kill()


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, sys.executable],
        cwd=Path(__file__).parents[2],
        # Inside another phasegate's check, it must not be ended along with us.
        env={name: value for name, value in os.environ.items() if name != RUN_ID},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )


watcher = _Watcher()
