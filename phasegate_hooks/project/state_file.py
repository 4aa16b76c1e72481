"""Writing state.json: one writer at a time, and always a whole document."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from phasegate_hooks.basics.writing import partial_file, write_durably
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import PLUGIN_LOCK_FILE, STATE
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.state import now, parse_time
from phasegate_hooks.project.project import Project
from phasegate_hooks.running.interrupts import interrupts_held

PLUGIN_LOCK_SECONDS = 120
_OUR_TOKEN = "phasegate-"
_SCRATCH_SECONDS = 24 * 3600


class StateFile:
    def __init__(self, project: Project) -> None:
        self.repo = project.subject.repo
        self.root = project.root
        self.path = project.files[STATE]
        self._file = self.repo.root / self.path
        self.plugin_lock = self.repo.root / project.path(PLUGIN_LOCK_FILE)

    def read(self, path: str = "") -> bytes | None:
        """The state, or another file that is committed with it."""
        try:
            return (self.repo.root / (path or self.path)).read_bytes()
        except FileNotFoundError:
            return None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One lock serves all projects of a worktree, since they commit through one index."""
        self.repo.own_dir.mkdir(exist_ok=True)
        lock = FileLock(self.repo.own_dir / "transition.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise conflict("another phasegate command is writing") from None
        try:
            self._sweep()
            # git must get to finish: a hook framework that is cut short does not put back the
            # unstaged work that it has set aside.
            with interrupts_held():
                yield
        finally:
            lock.release()

    def replace(self, expected: bytes | None, data: bytes | None, path: str = "") -> None:
        """Write, or delete for None, unless the file is no longer as expected. Needs `locked`."""
        if data and len(data) > STATE.max_bytes:
            message = (
                f"{self.path} would pass its size limit; blank stdout and stderr in old entries"
            )
            raise RefusalError(Code.STATE_CORRUPT, message)
        file = self.repo.root / (path := path or self.path)
        with self._plugin_locked() if file == self._file else nullcontext():
            if self.read(path) != expected:
                raise conflict(f"{path} changed meanwhile")
            if data is None:
                file.unlink(missing_ok=True)
            else:
                write_durably(file, data)

    def plugin_lock_age(self) -> float | None:
        """Seconds since it was taken, or None if it does not say. Raises if there is no lock."""
        try:
            holder = json.loads(self.plugin_lock.read_bytes())
            if str(holder.get("token")).startswith(_OUR_TOKEN) and holder.get("pid") != os.getpid():
                return float("inf")  # We hold the lock that its writer held, so that one is dead.
            at = holder["at"]
            moment = (
                parse_time(at) if isinstance(at, str) else datetime.fromtimestamp(at / 1000, UTC)
            )
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            OverflowError,
            IsADirectoryError,
        ):
            return None
        return (datetime.now(UTC) - moment).total_seconds() if moment else None

    @contextmanager
    def _plugin_locked(self) -> Iterator[None]:
        """FileLock cannot share this one: it would take a live lock, and leave an empty file."""
        lock = self.plugin_lock
        lock.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            if (self.plugin_lock_age() or 0) > PLUGIN_LOCK_SECONDS:
                lock.unlink()
        holder = {"pid": os.getpid(), "at": now(), "token": _OUR_TOKEN + os.urandom(8).hex()}
        try:
            _create_whole(lock, json.dumps(holder).encode())
        except FileExistsError:
            advice = "if nothing is writing, delete that file"
            raise conflict(f"the DSH plugin holds {lock} ({advice})") from None
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)

    def _sweep(self) -> None:
        """Clear away what a killed process left."""
        for file in (self._file, self.plugin_lock):
            partial_file(file).unlink(missing_ok=True)
        for file in self.plugin_lock.parent.glob("**/.*.partial"):
            file.unlink(missing_ok=True)
        for file in self.repo.own_dir.glob("scratch-*"):
            with suppress(FileNotFoundError):
                if time.time() - file.stat().st_ctime > _SCRATCH_SECONDS:
                    file.unlink()


def conflict(cause: str) -> RefusalError:
    return RefusalError(Code.WRITE_CONFLICT, Why.WRITE_CONFLICT(cause=cause))


def _create_whole(file: Path, data: bytes) -> None:
    """Create a file exclusively, without a moment in which it is empty."""
    partial = partial_file(file)
    try:
        partial.write_bytes(data)
        try:
            os.link(partial, file)
        except FileExistsError:
            raise
        except OSError:  # This file system has no hard links.
            with file.open("xb") as stream:
                stream.write(data)
    finally:
        partial.unlink(missing_ok=True)
