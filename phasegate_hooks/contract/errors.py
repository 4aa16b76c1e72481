"""Error codes, and the shapes in which something wrong is reported."""

from collections.abc import Sequence
from enum import IntEnum, StrEnum
from typing import NamedTuple

Pointer = tuple[str | int, ...]
"""The keys and list positions that lead to a value in a document."""


class Code(StrEnum):
    NO_PROJECT_ROOT = "E_NO_PROJECT_ROOT"
    PHASES_INVALID = "E_PHASES_INVALID"
    UNKNOWN_CHECK = "E_UNKNOWN_CHECK"
    STATE_CORRUPT = "E_STATE_CORRUPT"
    CHECK_FAILED = "E_CHECK_FAILED"
    CHECK_TIMEOUT = "E_CHECK_TIMEOUT"
    ARTIFACT_MISSING = "E_ARTIFACT_MISSING"
    WRITE_CONFLICT = "E_WRITE_CONFLICT"
    DEFERRED = "E_DEFERRED"
    SNAPSHOT_INVALID = "E_SNAPSHOT_INVALID"
    INVALID_TRANSITION = "E_INVALID_TRANSITION"
    PROJECT_ROOT_FORBIDDEN = "E_PROJECT_ROOT_FORBIDDEN"
    CONFIG_INVALID = "E_CONFIG_INVALID"
    GIT = "E_GIT"


class Exit(IntEnum):
    DONE = 0
    REFUSED = 1
    USAGE = 2
    BUG = 3
    INTERRUPTED = 130


class Fault(NamedTuple):
    """Something wrong with a value, before anyone has looked up its line."""

    pointer: Pointer
    message: str
    code: Code | None = None
    """None stands for the code of the document that holds the value."""


class Problem(NamedTuple):
    """Something wrong, or worth a warning, at a place in a file."""

    file: str
    line: int
    column: int
    code: Code | None
    message: str

    def __str__(self) -> str:
        code = f"{self.code} " if self.code else ""
        return f"{self.file}:{self.line}:{self.column}: {code}{self.message}"


class Step(NamedTuple):
    """A way on: what it achieves, and the command that does it."""

    label: str
    command: str


class RefusalError(Exception):
    """phasegate cannot or will not do what was asked, and says how to go on."""

    def __init__(
        self, code: Code, message: str, *steps: Step, problems: Sequence[Problem] = ()
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.steps = steps
        self.problems = problems

    def __str__(self) -> str:
        steps = (f"{step.label}: {step.command}" for step in self.steps)
        return "\n".join([self.message, *map(str, self.problems), *steps])


class MalformedError(Exception):
    """Text that gives no document at all. Line and column count from 1."""

    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.line = line
        self.column = column

    @classmethod
    def at(cls, text: str, offset: int, message: str) -> "MalformedError":
        return cls(message, *line_and_column(text, offset))


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
