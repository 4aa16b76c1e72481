"""The folder of last runs. It holds copies of rows, so it is private, and nothing lingers there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.store import digest

_OWNER_ONLY = 0o700
_COMMAND = "command"
_CLOCK_SLACK_SECONDS = 2


def folder(repo: Repository) -> Path:
    return repo.own_dir / "last-runs"


def folder_of(repo: Repository, root: str, name: str) -> Path:
    """While a command runs, its notes are in a folder of this name with a suffix."""
    return folder(repo) / digest(root, name)


@contextmanager
def exclusive(repo: Repository, root: str, name: str) -> Iterator[None]:
    """Two runs of one record would each take the other's files for their own."""
    folder(repo).mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
    folder(repo).chmod(_OWNER_ONLY)  # An earlier release may have made it.
    _remove_idle(repo, "*.*")
    try:
        lock = _lock(folder_of(repo, root, name)).acquire(timeout=0)
    except Timeout:
        raise RefusalError(Code.WRITE_CONFLICT, RunWhy.ALREADY_RUNNING()) from None
    with lock:
        for notes in folder(repo).glob(f"{digest(root, name)}.*"):
            if pid := _survivor(notes):
                raise RefusalError(Code.WRITE_CONFLICT, RunWhy.STILL_RUNNING(pid=pid))
        yield


def note_command(notes: Path, pid: int) -> None:
    """If phasegate is killed, its lock goes, and the command may train on."""
    with suppress(psutil.Error, OSError):
        (notes / _COMMAND).write_text(f"{pid} {psutil.Process(pid).create_time()}")


def _survivor(notes: Path) -> int | None:
    with suppress(psutil.Error, OSError, ValueError):
        pid, created = (notes / _COMMAND).read_text().split()
        process = psutil.Process(int(pid))
        # Its id may have been given to another process since.
        is_same = abs(process.create_time() - float(created)) < _CLOCK_SLACK_SECONDS
        return process.pid if is_same and process.status() != psutil.STATUS_ZOMBIE else None
    return None


def clear(repo: Repository) -> None:
    """All notes, but those of a command that is running now."""
    _remove_idle(repo, "*")


def _remove_idle(repo: Repository, pattern: str) -> None:
    for notes in filter(Path.is_dir, folder(repo).glob(pattern)):
        with suppress(Timeout), _lock(notes).acquire(timeout=0):
            if not _survivor(notes):
                shutil.rmtree(notes, ignore_errors=True)


def _lock(notes: Path) -> FileLock:
    return FileLock(notes.with_suffix(".lock"))
