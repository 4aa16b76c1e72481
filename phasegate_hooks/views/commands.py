"""Command lines that work from where the user is."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from phasegate_hooks.contract.errors import INDEX, Location
from phasegate_hooks.contract.layout import MARKERS

REASON = '--reason "..."'


def command(where: Location | None, *words: str) -> str:
    return " ".join(filter(None, ("phasegate", *map(str.strip, words), _project_option(where))))


def advance(where: Location | None, to: str, options: str = "", name: str = "advance") -> str:
    """Or another command that takes a phase."""
    target = to and shlex.quote(to)
    if to.startswith("-"):
        return f"{command(where, name, options)} -- {target}"
    return command(where, name, target, options)


def again(where: Location | None, line: str) -> str:
    """The command that repeats a run record or a DVC stage, as given for the project's root."""
    if not line.startswith("phasegate "):
        return line
    words, dashes, rest = line.removeprefix("phasegate ").partition(" -- ")
    return f"{command(where, words)}{dashes}{rest}"


def subject_option(where: Location | None) -> str:
    if not where or not where.revision:
        return ""
    return "--staged" if where.revision == INDEX else f"--rev {where.revision}"


def _project_option(where: Location | None) -> str:
    """Empty where the project is the one that a command would find by itself."""
    if not where:
        return ""
    # git starts a hook at the top, and says in this variable where the user is.
    prefix = os.environ.get("GIT_PREFIX")
    here, project = where.top / prefix if prefix else Path.cwd(), where.top / where.root
    given = () if _is_marked(project, MARKERS) else where.markers
    words = [word for marker in given for word in ("--marker", marker)]
    folders = (here, *here.parents)
    found = next((f for f in folders if _is_marked(f, given or MARKERS)), None)
    if project != (found or here):
        words += ["--project", os.path.relpath(project, here)]
    return shlex.join(words)


def _is_marked(folder: Path, markers: Sequence[str]) -> bool:
    return any(os.path.lexists(folder / marker) for marker in markers)
