"""The Pythons that have run a built-in check, and stay to run the next with what they have read."""

from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phasegate_hooks.running.process import Process


class Workers:
    """Those that wait for a check, each with the folder in which it runs."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._waiting: list[tuple[Path, Process]] = []

    def take(self, folder: Path) -> "Process | None":
        """One from another folder is dismissed, so that there is never more than one to a job."""
        with self._lock:
            if not self._waiting:
                return None
            home, worker = self._waiting.pop()
        if home == folder and worker.popen.poll() is None:
            return worker
        worker.dismiss()
        return None

    def keep(self, folder: Path, worker: "Process") -> None:
        with self._lock:
            self._waiting.append((folder, worker))

    def dismiss(self) -> None:
        with self._lock:
            while self._waiting:
                self._waiting.pop()[1].dismiss()
