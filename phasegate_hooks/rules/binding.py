"""Which files a check prefix stands for."""

import posixpath
from collections.abc import Iterable, Iterator

from phasegate_hooks.contract.errors import Code, Fault
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import CHECKS_FOLDER


def scripts_by_prefix(names: Iterable[str]) -> dict[str, list[str]]:
    """The project-relative paths of the numbered files among the names in the checks folder."""
    scripts: dict[str, list[str]] = {}
    for name in sorted(names):
        prefix, dash, _ = name.partition("-")
        if dash and len(prefix) == 3 and prefix.isascii() and prefix.isdigit():
            scripts.setdefault(prefix, []).append(f"{CHECKS_FOLDER}/{name}")
    return scripts


def binding_faults(flow: Flow, scripts: dict[str, list[str]]) -> Iterator[Fault]:
    for n, phase in enumerate(flow.phases):
        for m, prefix in enumerate(phase.checks):
            pointer = ("phases", n, "exit", "checks", m)
            paths = scripts.get(prefix, [])
            if not paths:
                cause = f'check "{prefix}" binds no file {CHECKS_FOLDER}/{prefix}-*'
                fix = "write it and `git add` it, or correct the prefix"
                yield Fault(pointer, f"{cause}; {fix}", Code.UNKNOWN_CHECK)
            elif len({posixpath.splitext(path)[0] for path in paths}) > 1:
                cause = f'check "{prefix}" binds several files ({", ".join(paths)})'
                yield Fault(pointer, f"{cause}; give each a prefix of its own")
