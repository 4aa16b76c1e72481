"""What a check has to say. It gets committed, so it holds no cell values and no local paths."""

import json
from typing import Any

from phasegate_hooks.basics.text import counted, one_line, shortened
from phasegate_hooks.contract.measurements import Sighting


class Finding(Exception):  # noqa: N818
    """A reason to fail. Raise it where the check cannot go on, or else add it to the report."""

    def __init__(self, cause: str, fix: str, where: str = "") -> None:
        super().__init__(cause, fix, where)
        self.cause = cause
        self.fix = fix
        self.where = where

    @property
    def details(self) -> list[str]:
        return [f"Where: {self.where}", f"Fix: {self.fix}"] if self.where else [f"Fix: {self.fix}"]


class Report:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.measurements: list[dict[str, Any]] = []
        self.sighting = Sighting()
        self.summary = ""
        """What a pass has shown."""
        self._notes: dict[str, None] = {}

    @property
    def notes(self) -> list[str]:
        return [*self._notes]

    def note(self, line: str) -> None:
        self._notes[line] = None

    def fail(self, cause: str, fix: str, where: str = "") -> None:
        self.findings.append(Finding(cause, fix, where))

    def measure(self, name: str, value: float, **details: str | float | None) -> None:
        given = {key: it for key, it in details.items() if it is not None}
        self.measurements.append({"name": name, "value": value} | given)

    def __str__(self) -> str:
        """The last line stands for the whole."""
        lines = [(0, note) for note in self._notes]
        match self.findings:
            case []:
                lines.append((0, self.summary))
            case [only]:
                lines += [(0, line) for line in (*only.details, only.cause)]
            case [first, *others]:
                for finding in self.findings:
                    lines += [(0, finding.cause), *((2, line) for line in finding.details)]
                lines.append((0, f"{len(others) + 1} problems, first: {first.cause}"))
        return "\n".join(" " * indent + one_line(line) for indent, line in lines)


def quoted(name: str) -> str:
    """A name as it can be pasted into YAML."""
    return json.dumps(shortened(name, 80), ensure_ascii=False)


def listed(names: list[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def rows(count: int) -> str:
    return counted(count, "row")
