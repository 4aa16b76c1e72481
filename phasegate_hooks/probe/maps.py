"""The modules behind the functions that `datasets` maps, whose edits its cache does not follow."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial, wraps
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from . import file_events, log


def wrap(module: ModuleType) -> None:
    """`filter` calls `map` with a function of its own."""

    def noting(original: Any) -> Callable[..., Any]:
        @wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            given = [*arguments[1:2], keywords.get("function")]
            log.guarded(_note_modules, given, set(), spoils="files")
            return original(*arguments, **keywords)

        return wrapper

    module.Dataset.map = noting(module.Dataset.map)
    module.Dataset.filter = noting(module.Dataset.filter)


def _note_modules(values: Iterable[object], seen: set[int]) -> None:
    """The modules that these functions come from, and those that the script's own ones use."""
    for value in (value for value in values if id(value) not in seen):
        seen.add(id(value))
        if isinstance(value, partial):
            _note_modules([value.func], seen)
        elif isinstance(value, MethodType):
            _note_modules([value.__func__], seen)
        elif isinstance(value, FunctionType) and value.__module__ == "__main__":
            _note_modules(map(value.__globals__.get, _names_in(value.__code__)), seen)
        elif (name := _module_of(value)) != "__main__":
            file = vars(sys.modules[name]).get("__file__") if name in sys.modules else None
            if path := file_events.absolute(file):
                file_events.once("mapped", path)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names_in(inner) if isinstance(inner, CodeType) else ()


def _module_of(value: object) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    return (value if isinstance(value, (type, FunctionType)) else type(value)).__module__
