"""What a check prefix stands for: its files, and its settings."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import Any

from phasegate_hooks.contract.builtins import Builtins
from phasegate_hooks.contract.checks import BuiltinCall, Check
from phasegate_hooks.contract.errors import Code, Pointer, Problem
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import BUILTIN_SUFFIXES, CHECKS_FOLDER
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.settings import Settings


def scripts_by_prefix(names: Iterable[str]) -> dict[str, list[str]]:
    """The project-relative paths of the numbered files among the names in the checks folder."""
    scripts: dict[str, list[str]] = {}
    for name in sorted(names):
        prefix, dash, _ = name.partition("-")
        if dash and _is_prefix(prefix):
            scripts.setdefault(prefix, []).append(f"{CHECKS_FOLDER}/{name}")
    return scripts


def binding_problems(
    listed: Iterable[tuple[Pointer, str]], scripts: dict[str, list[str]]
) -> Iterator[Problem]:
    for pointer, prefix in listed:
        paths = tuple(scripts.get(prefix, ()))
        if not paths:
            yield Problem(pointer, Why.UNBOUND_CHECK(prefix=prefix), Code.UNKNOWN_CHECK)
        elif len({_without_platform(path) for path in paths}) > 1:
            yield Problem(pointer, Why.AMBIGUOUS_CHECK(prefix=prefix, files=paths))


def resolve_checks(
    root: str, flow: Flow, scripts: dict[str, list[str]], settings: Settings, builtins: Builtins
) -> dict[str, Check]:
    """Every check that has a file, by prefix: those of the flow first, and in its order."""
    phases = {prefix: phase.id for phase in flow.phases for prefix in phase.checks}

    def resolved(prefix: str) -> Check:
        own = settings.checks.get(prefix, {})
        check = Check(
            root,
            prefix,
            phases.get(prefix, ""),
            tuple(scripts[prefix]),
            own.get("timeoutMs") or settings.timeout_ms,
            settings.verify_command,
            tuple(own.get("launcher", settings.launcher)),
            tuple(own.get("inputs", ())),
            tuple(own.get("env", ())),
            tuple(own.get("skipIn", ())),
        )
        if not (file := builtins.files.get(prefix)):
            return check
        call = BuiltinCall.of(file, builtins.ml)
        return check._replace(builtin=call, verify_command=None).with_inputs(*call.inputs())

    return {prefix: resolved(prefix) for prefix in (*phases, *scripts) if prefix in scripts}


def listed_checks(document: Any) -> Iterator[tuple[Pointer, str]]:
    """The prefixes in a phases.yml that may be wrong in other ways, so that all is told at once."""
    for n, phase in enumerate(_list_at(document, "phases")):
        for m, prefix in enumerate(_list_at(phase, "exit", "checks")):
            if isinstance(prefix, str) and _is_prefix(prefix):
                yield ("phases", n, "exit", "checks", m), prefix


def _without_platform(path: str) -> str:
    return path if path.endswith(BUILTIN_SUFFIXES) else posixpath.splitext(path)[0]


def _list_at(value: Any, *keys: str) -> list[Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, list) else []


def _is_prefix(text: str) -> bool:
    return len(text) == 3 and text.isascii() and text.isdigit()
