"""Where in the user's files a call was made."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from phasegate_hooks.capture.trace import Call
from phasegate_hooks.contract.captures import spelled_place
from phasegate_hooks.inputs.contents import name_in
from phasegate_hooks.watching.runs import Run


class Places:
    def __init__(self, runs: Sequence[Run], root: str) -> None:
        self._runs = runs
        self._root = root

    def name(self, file: str) -> str:
        """From the project's root."""
        path = self._runs[-1].relative(file)
        return "a file outside the repository" if path is None else name_in(self._root, path)

    def of(self, call: Call) -> tuple[str, int, int]:
        """The file, the number of the code cell or 0, and the line."""
        file, line, text = call.site
        if not text:
            return self.name(file) if file else "", 0, line
        having = [it for it in self._cells if text in it[2]]
        # Many cells may have the line. Magics may have changed and shifted the others.
        file, cell, lines = min(
            having, key=lambda it: len({*it[2]} ^ {*call.cell}), default=("", 0, [text])
        )
        return file, cell, line if text in lines[line - 1 : line] else lines.index(text) + 1

    def text(self, call: Call) -> str:
        return spelled_place(*self.of(call))

    @cached_property
    def _cells(self) -> list[tuple[str, int, list[str]]]:
        found = []
        read = (path for run in self._runs for path, *_ in run.notes["read"])
        for file in dict.fromkeys(path for path in read if path.endswith(".ipynb")):
            with suppress(OSError, ValueError, KeyError, TypeError), open(file, "rb") as stream:
                code = (it for it in json.load(stream)["cells"] if it["cell_type"] == "code")
                for number, cell in enumerate(code, start=1):
                    lines = [line.strip() for line in "".join(cell["source"]).splitlines()]
                    found.append((self.name(file), number, lines))
        return found
