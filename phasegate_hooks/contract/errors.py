"""Error codes, and the shapes in which something wrong is reported."""

from collections.abc import Sequence
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.contract.reasons import Cause, Reason

Pointer = tuple[str | int, ...]
"""The keys and list positions that lead to a value in a document."""

MOVE_THE_PIN = (
    "so a newer phasegate wrote this file; move the pin to that release in "
    ".pre-commit-config.yaml and in CI, and upgrade the phasegate that you run"
)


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
    EVIDENCE_INVALID = "E_EVIDENCE_INVALID"
    SIGNATURE = "E_SIGNATURE"
    GIT = "E_GIT"
    SYSTEM = "E_SYSTEM"
    RUN_FAILED = "E_RUN_FAILED"


class Exit(IntEnum):
    DONE = 0
    REFUSED = 1
    USAGE = 2
    BUG = 3
    INTERRUPTED = 130


INDEX = ":0"


class Location(NamedTuple):
    """A project in a subject, as far as a suggested command has to name it."""

    top: Path
    root: str
    revision: str | None = None
    """HEAD, a commit's id or `INDEX`. None for the working tree."""
    markers: tuple[str, ...] = ()
    """Those that --marker gave."""


class Problem(NamedTuple):
    """Something wrong with a value, or worth a warning. `locate` fills in where it stands."""

    pointer: Pointer
    reason: Reason | str
    """Text only where a parser or a schema has its own words for it."""
    code: Code | None = None
    """Until it is located, None stands for the code of the document."""
    file: str = ""
    line: int = 1
    column: int = 1
    commit: str | None = None
    """The commit of a range that is to blame."""
    is_mended: bool = False

    @property
    def kind(self) -> Cause | None:
        return None if isinstance(self.reason, str) else self.reason.kind

    @property
    def needs_newer_release(self) -> bool:
        """The file may well be sound, so it must be neither mended nor deleted."""
        return isinstance(self.reason, str) and self.reason.endswith(MOVE_THE_PIN)


class WayOn(NamedTuple):
    """A way on: what it achieves, and the command that does it."""

    label: str
    command: str


class RefusalError(Exception):
    """phasegate cannot or will not do what was asked, and says how to go on.

    Text is for what git or the system refused. A way on through phasegate itself comes with a
    typed reason, since only a view knows how to spell that command.
    """

    location: Location | None = None

    def __init__(
        self,
        code: Code,
        reason: Reason | str,
        *steps: WayOn | Reason,
        problems: Sequence[Problem] = (),
    ) -> None:
        super().__init__(reason)
        self.code = code
        self.reason = reason
        self.steps = steps
        self.problems = problems


class MalformedError(Exception):
    """Text that gives no document at all. Line and column count from 1."""

    def __init__(self, reason: Reason | str, line: int = 1, column: int = 1) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line
        self.column = column

    @classmethod
    def at(cls, text: str, offset: int, reason: Reason | str) -> "MalformedError":
        return cls(reason, *line_and_column(text, offset))


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
