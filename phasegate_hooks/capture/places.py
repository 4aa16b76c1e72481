"""Where in the user's files a call was made."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from phasegate_hooks.capture.events import Event
from phasegate_hooks.capture.results import Result
from phasegate_hooks.contract.captures import spelled_place
from phasegate_hooks.inputs.contents import name_in
from phasegate_hooks.watching.runs import Run


class _Cell(NamedTuple):
    file: str
    number: int
    lines: list[str]


class Places:
    def __init__(self, runs: Sequence[Run], root: str) -> None:
        self._runs = runs
        self._root = root

    def name(self, file: str) -> str:
        """From the project's root."""
        return self.inside(file) or "a file outside the repository"

    def inside(self, file: str) -> str | None:
        paths = (run.relative(file) for run in reversed(self._runs))
        path = next((path for path in paths if path is not None), None)
        return None if path is None else name_in(self._root, path)

    def of(self, event: Event) -> tuple[str, int, int]:
        """The file, the number of the code cell or 0, and the line."""
        site = event.site
        if not site.cell:
            return self.name(site.file) if site.file else "", 0, site.line
        text = "".join(site.cell[site.line - 1 : site.line])
        having = [cell for cell in self._cells if text in cell.lines]
        if not having:
            return "", 0, site.line
        # Many cells may have the line. Magics may have changed and shifted the others.
        nearest = min(having, key=lambda cell: len({*cell.lines} ^ {*site.cell}))
        equal = [cell for cell in having if cell.lines == nearest.lines]
        file, number, lines = equal[min(max(site.cell_run, 1), len(equal)) - 1]
        is_in_place = text in lines[site.line - 1 : site.line]
        return file, number, site.line if is_in_place else lines.index(text) + 1

    def text(self, event: Event) -> str:
        return spelled_place(*self.of(event))

    def of_result(self, result: Result) -> str:
        trial = result.trials[0]
        return f"{result.label} ({self.text(trial.predictor.fit if trial.predictor else trial.by)})"

    @cached_property
    def _cells(self) -> list[_Cell]:
        found = []
        read = (path for run in self._runs for path, *_ in run.notes["read"])
        for file in dict.fromkeys(path for path in read if path.endswith(".ipynb")):
            with suppress(OSError, ValueError, KeyError, TypeError), open(file, "rb") as stream:
                cells = json.load(stream)["cells"]
                code = (cell for cell in cells if cell["cell_type"] == "code")
                for number, cell in enumerate(code, start=1):
                    lines = [line.strip() for line in "".join(cell["source"]).splitlines()]
                    found.append(_Cell(self.name(file), number, lines))
        return found
