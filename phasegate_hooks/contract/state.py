"""state.json as typed values, which compare by value, and as the bytes that we write."""

import json
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from phasegate_hooks.basics.text import one_line, shortened, without_colour
from phasegate_hooks.contract.layout import FORMAT_VERSION

NO_EXIT_CODE = -1


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    SKIP = "skip"
    ERROR = "error"
    TIMEOUT = "timeout"


class CheckResult(NamedTuple):
    stage: str
    check: str
    exit_code: int
    status: Status
    stdout: str
    stderr: str
    duration_ms: float
    ran_at: str
    command: str | None = None

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "CheckResult":
        return cls(
            value["stage"],
            value["check"],
            value["exitCode"],
            Status(value["status"]),
            value["stdout"],
            value["stderr"],
            value["durationMs"],
            value["ranAt"],
            value.get("command"),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "check": self.check,
            "exitCode": self.exit_code,
            "status": self.status.value,
            "stdout": self.stdout,
            "stderr": self.stderr,
            "durationMs": self.duration_ms,
            "ranAt": self.ran_at,
            **_if_set(command=self.command),
        }

    @property
    def output(self) -> str:
        return "\n".join(stream.rstrip() for stream in (self.stdout, self.stderr) if stream.strip())

    @property
    def last_line(self) -> str:
        return shortened(one_line(without_colour(self.output).strip().rpartition("\n")[2]), 300)


class Defer(NamedTuple):
    reason: str
    by: str
    at: str
    scope: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {"reason": self.reason, "by": self.by, "at": self.at, **_if_set(scope=self.scope)}


class Entry(NamedTuple):
    origin: str | None
    """`from` in the file."""
    to: str
    at: str
    evidence: tuple[CheckResult, ...] = ()
    defer: Defer | None = None
    reason: str | None = None

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Entry":
        return cls(
            value.get("from"),
            value["to"],
            value["at"],
            tuple(map(CheckResult.from_json, value["evidenceSnapshot"])),
            _defer_in(value),
            value.get("reason"),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "from": self.origin,
            "to": self.to,
            "at": self.at,
            "evidenceSnapshot": [result.to_json() for result in self.evidence],
            "defer": self.defer.to_json() if self.defer else None,
            **_if_set(reason=self.reason),
        }


class State(NamedTuple):
    declared: str
    history: tuple[Entry, ...] = ()
    defer: Defer | None = None

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "State":
        history = tuple(map(Entry.from_json, value["history"]))
        return cls(value["declared"], history, _defer_in(value))

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "declared": self.declared,
            "history": [entry.to_json() for entry in self.history],
            "defer": self.defer.to_json() if self.defer else None,
        }

    def to_bytes(self) -> bytes:
        text = json.dumps(self.to_json(), indent=2, ensure_ascii=False)
        # A lone surrogate has no UTF-8 form, and its backslash form is its JSON escape.
        return f"{text}\n".encode(errors="backslashreplace")


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_time(text: str) -> datetime | None:
    """Readers must take any text as a time, so some have no moment."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def now() -> str:
    return format_time(datetime.now(UTC))


def _defer_in(value: dict[str, Any]) -> Defer | None:
    return Defer(**value["defer"]) if value.get("defer") else None


def _if_set(**values: str | None) -> dict[str, str]:
    return {key: value for key, value in values.items() if value is not None}
