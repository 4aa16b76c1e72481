"""GitHub Actions workflow commands, which put a problem on its file and line."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from phasegate_hooks.actions.verify import Verification
from phasegate_hooks.basics.text import printable
from phasegate_hooks.contract.errors import Location, Problem
from phasegate_hooks.views.wording import message

MOST_SHOWN = 10
"""Of each level, in one step. GitHub drops the rest in silence."""
_IN_MESSAGE = {ord("%"): "%25", ord("\n"): "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {ord(":"): "%3A", ord(","): "%2C"}


@contextmanager
def annotating(results: Iterable[Verification], stream: TextIO) -> Iterator[None]:
    """Under GitHub Actions, annotate, and keep what is printed meanwhile from being obeyed."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        yield
        return
    token = os.urandom(16).hex()
    print(f"::stop-commands::{token}", file=stream, flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", file=stream)
    found = [*_annotations(results)]
    for level in ("error", "warning"):
        commands = [_command(*it) for it in found if it[0] == level]
        if len(commands) > MOST_SHOWN:
            rest = f"{len(commands) - MOST_SHOWN + 1} more are in this step's log"
            commands[MOST_SHOWN - 1 :] = [f"::{level} title=phasegate::{rest}\n"]
        stream.writelines(commands)


def _annotations(results: Iterable[Verification]) -> Iterator[tuple[str, Problem, Location]]:
    for verdict, unproven in results:
        has_cause = verdict.problems or unproven
        for level, problems in (
            ("error", verdict.problems),
            ("error" if verdict.blocks else "warning", unproven),
            ("error" if verdict.blocks and not has_cause else "warning", verdict.all_warnings),
        ):
            yield from ((level, problem, verdict.project.location) for problem in problems)


def _command(level: str, problem: Problem, where: Location) -> str:
    file = printable(problem.file).translate(_IN_PROPERTY)
    place = f"file={file},line={problem.line},col={problem.column}"
    text = printable(message(problem, where)).translate(_IN_MESSAGE)
    return f"::{level} {place},title={problem.code or 'phasegate'}::{text}\n"
