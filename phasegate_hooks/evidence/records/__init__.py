"""The built-in checks that read records, not tables. Each is imported once a project uses it."""

import time
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.state import CheckResult, Status, now
from phasegate_hooks.git.subjects import Subject

if TYPE_CHECKING:
    from phasegate_hooks.evidence.contents import Contents


class Answer(NamedTuple):
    passed: bool
    output: str
    """Its last line is quoted alone, as the blocker's message."""


def with_inputs(check: Check, subject: Subject) -> Check:
    """Which files such a check depends on is itself written in the records."""
    if check.uses not in ("provenance", "fresh"):
        return check
    return check.with_inputs(*import_module(f"{__name__}.{check.uses}").inputs(check, subject))


def run(check: Check, contents: "Contents") -> CheckResult:
    at, started = now(), time.monotonic()
    passed, output = import_module(f"{__name__}.{check.uses}").judge(check, contents)
    status, took = Status.PASS if passed else Status.FAIL, (time.monotonic() - started) * 1000
    output = f"{output.rstrip()}\n"
    return CheckResult(
        check.phase, check.prefix, int(not passed), status, output, "", round(took), at
    )
