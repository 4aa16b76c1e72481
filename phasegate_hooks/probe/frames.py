"""Which code is the user's, and where in it a call was made."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from functools import cache
from types import FrameType

from . import log
from .plan import plan

TOP = os.path.join(os.environ.get(log.TOP, ""), "")
PROBE = os.path.dirname(__file__)
STANDARD_LIBRARY = os.path.dirname(os.__file__)
_NOT_THE_USERS = STANDARD_LIBRARY, os.path.dirname(PROBE)


def is_installed(path: str) -> bool:
    return path.startswith(_NOT_THE_USERS) or "site-packages" in path or "dist-packages" in path


def is_cell(path: str) -> bool:
    return "ipykernel_" in path or path.startswith("<ipython-input")


def is_users(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    if path.startswith("<"):
        return is_cell(path) or frame.f_globals.get("__name__") == "__main__"
    return _is_users_file(path)


def callers() -> Iterator[FrameType]:
    """From the innermost, without the probe's own."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if not frame.f_code.co_filename.startswith(PROBE):
            yield frame
        frame = frame.f_back


def line() -> tuple[str, int]:
    """Quicker than `site`."""
    frame = next(filter(is_users, callers()), None)
    return (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)


def site() -> tuple[str, int, tuple[int, ...], tuple[str, ...], int]:
    """The facts of `capture/events.py`: `Site`."""
    own = [*filter(is_users, callers())]
    if not own:
        return "", 0, (), (), 0
    path, stack = own[0].f_code.co_filename, tuple(frame.f_lineno for frame in own)
    if not is_cell(path):
        return "" if path.startswith("<") else os.path.abspath(path), stack[0], stack, (), 0
    lines = sys.modules["linecache"].getlines(path)
    text, history = "".join(lines).strip(), own[0].f_globals.get("_ih", ())
    runs = sum(earlier.strip() == text for earlier in history)
    return "", stack[0], stack, tuple(line.strip() for line in lines), runs


@cache
def _is_users_file(path: str) -> bool:
    # In a blind run, an editable install still imports from the project itself.
    tops = TOP, os.path.join(plan.get("top", TOP), "")
    return not is_installed(path) and (is_cell(path) or os.path.abspath(path).startswith(tops))
