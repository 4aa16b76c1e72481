"""Finding and opening the project's files."""

import os
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path

from phasegate_hooks.basics.paths import join, normal_path
from phasegate_hooks.basics.patterns import NEVER_AN_INPUT, Pattern
from phasegate_hooks.ml.report import Finding

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def matching(path: str) -> list[str]:
    """The files that a file's name, a folder or a glob stands for, in order."""
    pattern = Pattern("", normal_path(path))
    if os.path.isfile(pattern.prefix) and pattern.matches(pattern.prefix):
        return [pattern.prefix]
    return sorted(_below(pattern.prefix, pattern, ()))


def _below(folder: str, pattern: Pattern, above: tuple[str, ...]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above or not os.path.isdir(real):
        return
    for entry in list(os.scandir(real)):
        path = join(folder, entry.name)
        if entry.name.startswith(".") or entry.name == NEVER_AN_INPUT:
            continue
        if not entry.is_dir():
            if pattern.matches(path):
                yield path
        elif pattern.reaches(path):
            yield from _below(path, pattern, (*above, real))


def version(path: str) -> Hashable:
    """Differs once any file that the path stands for has changed."""
    return path, *map(stamp, matching(path))


def stamp(path: str | Path) -> Hashable:
    with suppress(OSError):
        found = os.stat(path)
        return path, found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns
    return path


def content(path: str | Path, shown: str, most: int = -1) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(most)
    except FileNotFoundError:
        raise absent(shown) from None
    except OSError as error:
        cause = f"{shown} cannot be read: {error.strerror}"
        raise Finding(cause, "make it a file that you can read") from None
    if data.startswith(_LFS_POINTER):
        cause = f"{shown} is a Git LFS pointer: its data has not been fetched"
        raise Finding(cause, "run git lfs pull")
    return data


def text(path: str) -> str:
    try:
        decoded = content(normal_path(path), path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_utf8(path) from None
    if "\0" in decoded:
        raise not_utf8(path)
    return decoded.replace("\r\n", "\n").replace("\r", "\n")


def absent(shown: str) -> Finding:
    return Finding(f"{shown} does not exist", "make or fetch it, or correct the path")


def not_utf8(shown: str, line: int | None = None) -> Finding:
    fix = 'save it in that encoding (a spreadsheet calls it "CSV UTF-8")'
    return Finding(f"{shown} is not UTF-8 text", fix, f"{shown} line {line}" if line else "")
