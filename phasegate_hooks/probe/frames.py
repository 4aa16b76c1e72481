"""Which code is the user's, and where in it a call was made."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from types import FrameType

from . import log

TOP = os.path.join(os.environ.get(log.TOP, ""), "")
PROBE = os.path.dirname(__file__)
STANDARD_LIBRARY = os.path.dirname(os.__file__)


def is_installed(path: str) -> bool:
    is_ours = path.startswith((STANDARD_LIBRARY, os.path.dirname(PROBE)))
    return is_ours or "site-packages" in path or "dist-packages" in path


def is_cell(path: str) -> bool:
    return "ipykernel_" in path or path.startswith("<ipython-input")


def is_users(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    if path.startswith("<"):
        return is_cell(path) or frame.f_globals.get("__name__") == "__main__"
    return not is_installed(path) and (is_cell(path) or os.path.abspath(path).startswith(TOP))


def callers() -> Iterator[FrameType]:
    """From the innermost, without the probe's own."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if not frame.f_code.co_filename.startswith(PROBE):
            yield frame
        frame = frame.f_back


def site() -> tuple[str, int, str]:
    """The file and line. A notebook's cell has no file, so the text of its line is given."""
    if not (frame := next(filter(is_users, callers()), None)):
        return "", 0, ""
    path, line = frame.f_code.co_filename, frame.f_lineno
    if not is_cell(path):
        return "" if path.startswith("<") else os.path.abspath(path), line, ""
    return "", line, sys.modules["linecache"].getline(path, line).strip()
