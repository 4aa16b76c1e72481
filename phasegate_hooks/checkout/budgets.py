"""How much of the user's data a private checkout may take the time and the room for."""

import os
import shutil
import sys
from contextlib import suppress
from itertools import islice

from phasegate_hooks.basics.text import file_size
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.inputs.filesystem import is_real_folder

MOST_COPIED_FILES = 20_000
MOST_COPIED_BYTES = 1024 * MIB
SMALL_FOLDER = 200
MOST_UNDECLARED_FILES = 1000
MOST_UNDECLARED_BYTES = 64 * MIB
_FICLONE = 0x40049409


class TooLargeError(RefusalError):
    def __init__(self, why: Why, path: str) -> None:
        self.why = why(path=path, files=MOST_COPIED_FILES, size=file_size(MOST_COPIED_BYTES))
        super().__init__(Code.GIT, self.why)


class UndeclaredBudget:
    """For what no check has declared, and one may read all the same."""

    def __init__(self, *, counts_bytes: bool) -> None:
        self._files = MOST_UNDECLARED_FILES
        self._bytes = MOST_UNDECLARED_BYTES
        self._counts_bytes = counts_bytes

    def takes(self, source: str) -> bool:
        """A large folder is given up on at once, and never listed to its end."""
        most = min(SMALL_FOLDER, self._files)
        paths, folders = [source], [source] if is_real_folder(source) else []
        while folders and len(paths) <= most:
            with suppress(OSError), os.scandir(folders.pop()) as listing:
                entries = [*islice(listing, most)]
                paths += (entry.path for entry in entries)
                folders += (entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
        if len(paths) > most:
            return False
        size = sum(map(_size, paths)) if self._counts_bytes else 0
        if size > self._bytes:
            return False
        self._files -= len(paths)
        self._bytes -= size
        return True


class Copier:
    """A reflink takes no room, so only its number counts."""

    def __init__(self) -> None:
        self._files = MOST_COPIED_FILES
        self._bytes = MOST_COPIED_BYTES

    def copy(self, source: str, target: str, along_with: int = 0) -> bool:
        """False if it does not fit, with the bytes that are still to come."""
        if not self._files:
            return False
        with open(source, "rb") as original, open(target, "xb") as copy:
            size = os.fstat(original.fileno()).st_size
            if _reflink(original.fileno(), copy.fileno()):
                size = 0
            elif size + along_with <= self._bytes:
                shutil.copyfileobj(original, copy, MIB)
            else:
                size = -1
        if size < 0:
            os.unlink(target)
            return False
        shutil.copystat(source, target)
        self._files -= 1
        self._bytes -= size
        return True


def _reflink(source: int, target: int) -> bool:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.ioctl(target, _FICLONE, source)
            return True
    return False


def _size(path: str) -> int:
    with suppress(OSError):
        return os.lstat(path).st_size
    return 0
