"""GitHub Actions workflow commands, which put a problem on its file and line."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from phasegate_hooks.actions.verify import Verification
from phasegate_hooks.contract.errors import Location, Problem
from phasegate_hooks.contract.text import printable
from phasegate_hooks.views.wording import message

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
    for verdict, unproven in results:
        where = verdict.project.location
        for level, problems in (
            ("error", verdict.problems),
            ("error" if verdict.blocks else "warning", unproven),
            (
                "error" if verdict.blocks and not (verdict.problems or unproven) else "warning",
                verdict.all_warnings,
            ),
        ):
            stream.writelines(_command(level, problem, where) for problem in problems)


def _command(level: str, problem: Problem, where: Location) -> str:
    file = printable(problem.file).translate(_IN_PROPERTY)
    place = f"file={file},line={problem.line},col={problem.column}"
    text = printable(message(problem, where)).translate(_IN_MESSAGE)
    return f"::{level} {place},title={problem.code or 'phasegate'}::{text}\n"
