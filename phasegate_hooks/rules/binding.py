"""Which files a check prefix stands for."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import Any

from phasegate_hooks.contract.errors import Code, Fault, Pointer
from phasegate_hooks.contract.layout import CHECKS_FOLDER


def scripts_by_prefix(names: Iterable[str]) -> dict[str, list[str]]:
    """The project-relative paths of the numbered files among the names in the checks folder."""
    scripts: dict[str, list[str]] = {}
    for name in sorted(names):
        prefix, dash, _ = name.partition("-")
        if dash and _is_prefix(prefix):
            scripts.setdefault(prefix, []).append(f"{CHECKS_FOLDER}/{name}")
    return scripts


def binding_faults(
    listed: Iterable[tuple[Pointer, str]], scripts: dict[str, list[str]]
) -> Iterator[Fault]:
    for pointer, prefix in listed:
        paths = scripts.get(prefix, [])
        if not paths:
            cause = f'check "{prefix}" binds no file {CHECKS_FOLDER}/{prefix}-*'
            fix = "write it and `git add` it, or correct the prefix"
            yield Fault(pointer, f"{cause}; {fix}", Code.UNKNOWN_CHECK)
        elif len({posixpath.splitext(path)[0] for path in paths}) > 1:
            cause = f'check "{prefix}" binds several files ({", ".join(paths)})'
            yield Fault(pointer, f"{cause}; give each a prefix of its own")


def listed_checks(document: Any) -> Iterator[tuple[Pointer, str]]:
    """The prefixes in a phases.yml that may be wrong in other ways, so that all is told at once."""
    for n, phase in enumerate(_list_at(document, "phases")):
        for m, prefix in enumerate(_list_at(phase, "exit", "checks")):
            if isinstance(prefix, str) and _is_prefix(prefix):
                yield ("phases", n, "exit", "checks", m), prefix


def _list_at(value: Any, *keys: str) -> list[Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, list) else []


def _is_prefix(text: str) -> bool:
    return len(text) == 3 and text.isascii() and text.isdigit()
