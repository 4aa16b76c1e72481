"""Which file a model is saved to, or loaded from."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable
from typing import Any

from . import events, file_events, frames, log

# These pickle a model to copy it, to send it to a worker, or to name it in a cache.
_CARRIERS = ("copy", "multiprocessing", "concurrent", "joblib.externals", "joblib.hashing")


class _Pickling(threading.local):
    """The objects inside the model that is being pickled, which come one by one after it."""

    opened = 0

    def __init__(self) -> None:
        self.inner: set[int] = set()


_pickling = _Pickling()


def is_pickled_by_user(model: Any) -> bool:
    if _pickling.opened == file_events.latest.written_at and id(model) in _pickling.inner:
        _pickling.inner.discard(id(model))
        return False
    return _is_for_user()


def note_pickled(state: str, name: str, inner: Iterable[int]) -> None:
    """A pickle goes to the file that was opened last, or to none. That is settled afterwards."""
    _pickling.opened, _pickling.inner = file_events.latest.written_at, {*inner}
    file = file_events.latest.written
    size = os.path.getsize(file) if os.path.isfile(file) else 0
    log.room.take(0)
    events.note("saved", model=state, file=file, opened=_pickling.opened, pickled=name, size=size)


def note_saved(state: str, file: object) -> None:
    """For a call that is given the file's name."""
    events.note("saved", model=state, file=file_events.absolute(file), opened=time.time_ns())


def note_all_saved(states: Iterable[str], file: object) -> None:
    """If there are none, the file no longer holds what was saved to it before."""
    facts = {"file": file_events.absolute(file), "opened": time.time_ns()}
    for state in [*states] or [""]:
        events.note("saved", model=state, **facts)


def file_being_unpickled() -> str:
    return file_events.latest.read if _is_for_user() else ""


def note_loaded(state: str, file: object) -> None:
    events.note("loaded", state=state, file=file_events.absolute(file))


def _is_for_user() -> bool:
    for frame in frames.callers():
        if frames.is_users(frame):
            return True
        module = f"{frame.f_globals.get('__name__')}."
        if module.startswith(tuple(f"{carrier}." for carrier in _CARRIERS)):
            return False
    return False
