"""Wrapping a library's calls, so that an adapter hears those which the user's code makes."""

from __future__ import annotations

import inspect
import operator
import sys
import threading
from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, NamedTuple, Optional

from . import log

LIBRARIES: set[str] = set()
"""A call from one of these is the library's own, as in the threads of a forest."""


class Call(NamedTuple):
    name: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    def argument(self, position: int, *names: str) -> Any:
        if position < len(self.arguments):
            return self.arguments[position]
        return next((self.keywords[name] for name in names if name in self.keywords), None)

    def by_name(self) -> dict[str, Any]:
        """All that it was given. The library itself reports a call that is wrong."""
        names = inspect.signature(self.function).parameters
        return {**dict(zip(names, self.arguments)), **self.keywords}


class Watch(NamedTuple):
    """What an adapter wants of a call that is about to be made."""

    finish: Callable[[Any], Any] | None = None
    """Gets the result. If it returns something, the caller gets that instead."""
    opens: dict[str, Any] | None = None
    """With it, the calls inside are heard too, and their handlers find this in `thread.context`."""


Handler = Callable[[Call], Optional[Watch]]


class _Thread(threading.local):
    depth = 0
    """How many calls lie above whose insides are not heard."""

    def __init__(self) -> None:
        self.context: dict[str, Any] = {}


thread = _Thread()


def wrap(owner: Any, name: str, handler: Handler, *, from_anyone: bool = False) -> None:
    """Where it is defined, so that pickle finds the same function under its name."""
    original = vars(owner)[name]
    if isinstance(original, property) and original.fget:
        setattr(owner, name, original.getter(wrapper(original.fget, handler, from_anyone)))
    elif isinstance(getattr(original, "fn", None), FunctionType):  # Under `available_if`.
        original.fn = wrapper(original.fn, handler, from_anyone)
    elif isinstance(original, FunctionType) or not isinstance(owner, type):
        setattr(owner, name, wrapper(original, handler, from_anyone, name))


class OwnMethod:
    """A wrapped method of the user's class. Pickled by value, it is the method again."""

    def __init__(self, original: FunctionType, handler: Handler) -> None:
        self._original, self._wrapper = original, wrapper(original, handler)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self._wrapper.__get__(instance, owner)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._wrapper(*arguments, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self._original,), 0)


def wrapper(
    original: Callable[..., Any], handler: Handler, from_anyone: bool = False, name: str = ""
) -> Any:
    name = name or getattr(original, "__name__", "")

    @wraps(original)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        if thread.depth or not log.room.is_left:
            return original(*arguments, **keywords)
        outer = thread.context
        # The adapter's own calls to the library are not the user's either.
        thread.depth += 1
        try:
            watch = None
            if from_anyone or outer or not _is_from_library():
                watch = log.guarded(handler, Call(name, original, arguments, keywords))
            if watch and watch.opens is not None:
                thread.depth, thread.context = 0, {**outer, **watch.opens}
            result = original(*arguments, **keywords)
            thread.depth, thread.context = 1, outer
            other = log.guarded(watch.finish, result) if watch and watch.finish else None
            return result if other is None else other
        finally:
            thread.depth, thread.context = 0, outer

    return watched


def is_in_adapted_call() -> bool:
    """As when Keras runs on PyTorch. The outer library's adapter then tells of all."""
    return bool(thread.depth or thread.context)


def unheard(function: Callable[..., Any], *arguments: Any) -> Any:
    """For work that a library does later, as in a generator."""
    thread.depth += 1
    try:
        return function(*arguments)
    finally:
        thread.depth -= 1


def _is_from_library() -> bool:
    frame = sys._getframe(2)
    # Before scikit-learn 1.1, a method that may be absent is called through a lambda.
    if frame.f_globals.get("__name__") == "sklearn.utils.metaestimators" and frame.f_back:
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).partition(".")[0] in LIBRARIES
