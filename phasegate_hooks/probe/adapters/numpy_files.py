"""NumPy's readers."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import numpy as np

from .. import events, frames
from ..wrapping import Call, Watch, wrap
from .reading import source_of

TESTED = {"numpy": ("1.26", "2.4")}


def patch(module: ModuleType) -> None:
    for name in ("load", "loadtxt", "genfromtxt"):
        wrap(module, name, _reading)
    archives = sys.modules.get("numpy.lib._npyio_impl") or sys.modules["numpy.lib.npyio"]
    wrap(archives.NpzFile, "__getitem__", _reading_member)


def _reading(call: Call) -> Watch | None:
    return _as_source(source_of(call))


def _reading_member(call: Call) -> Watch | None:
    return _as_source(str(call.arguments[0].zip.filename))


def _as_source(source: str) -> Watch | None:
    def finish(result: Any) -> Any:
        # A mapped file may be far larger than the memory.
        return events.read(result, source) if type(result) is np.ndarray else None

    # Libraries load their own constants.
    return Watch(finish) if frames.is_users(next(frames.callers())) else None
