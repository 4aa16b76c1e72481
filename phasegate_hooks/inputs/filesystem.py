"""Folders and links on disk, alike on every system."""

import os
import stat
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

_JUNCTION = 0xA0000003
_TOOL_FOLDERS = (
    *("/node_modules", "/.tox", "/.nox", "/.pixi", "/.dvc/cache", "/.dvc/tmp"),
    *("/.mypy_cache", "/.pytest_cache", "/.ruff_cache"),
)
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")


class _Named(NamedTuple):
    """Stands for an entry of a folder that is not listed, since it may be huge."""

    name: str
    status: os.stat_result

    def inode(self) -> int:
        return self.status.st_ino

    def is_symlink(self) -> bool:
        return stat.S_ISLNK(self.status.st_mode)

    def is_dir(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)


Entry: TypeAlias = "os.DirEntry[str] | _Named"


class OpenFolder:
    """A folder whose files the system finds without going down the whole path each time.

    Give it `start + name`, with `dir_fd=fd`. Windows cannot open a folder, and gets whole paths.
    """

    def __init__(self, path: str | Path) -> None:
        self.fd: int | None = None
        self.start = os.path.join(path, "")
        if sys.platform != "win32":
            with suppress(OSError):
                self.fd, self.start = os.open(path, os.O_RDONLY | os.O_DIRECTORY), ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.fd is not None:
            os.close(self.fd)


def entries(folder: str, names: list[str] | None = None) -> Sequence[Entry]:
    """Names are looked up and not compared, since macOS lists them in another form than git."""
    if names is None:
        try:
            return [*os.scandir(folder)]
        except OSError:
            return []
    found = []
    for name in names:
        with suppress(OSError):
            found.append(_Named(name, os.lstat(f"{folder}/{name}")))
    return found


def by_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        names.setdefault(folder, []).append(name)
    return names


def is_environment(folder: str | Path) -> bool:
    return any(os.path.exists(f"{folder}/{sign}") for sign in _ENVIRONMENT_SIGNS)


def is_tool_folder(folder: str) -> bool:
    """An environment or a tool's cache: large, and no data."""
    return folder.replace(os.sep, "/").endswith(_TOOL_FOLDERS) or is_environment(folder)


def is_link(status: os.stat_result) -> bool:
    """Python takes a Windows junction for a plain folder, and would walk into it."""
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def is_real_folder(path: str | Path) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and not is_link(status)


def make_folder(folder: Path) -> bool:
    """False if a file or a link is in the way, which nothing may be written through."""
    if os.path.realpath(folder) != str(folder):
        return False
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        return False
    return True


def link_folder(source: str, target: str) -> None:
    try:
        os.symlink(source, target, target_is_directory=True)
    except OSError:
        if sys.platform != "win32":
            raise
        import _winapi  # Windows keeps links for administrators, but anyone can make a junction.

        _winapi.CreateJunction(source, target)


def remove(path: Path) -> None:
    """Remove whatever is there, even if a check made it read-only. Links are not followed."""
    if not is_real_folder(path):
        path.unlink(missing_ok=True)
        return
    import shutil

    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        _allow_removal(path)
        shutil.rmtree(path)


def _allow_removal(folder: Path) -> None:
    folder.chmod(stat.S_IRWXU)
    for path in folder.iterdir():
        if is_real_folder(path):
            _allow_removal(path)
        elif os.name == "nt" and not is_link(path.lstat()):
            # A file's mode is shared with the user's. Only Windows needs it changed to delete it.
            path.chmod(stat.S_IRWXU)
