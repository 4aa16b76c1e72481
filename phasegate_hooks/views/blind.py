"""`blind` as text and JSON."""

from collections.abc import Iterator
from typing import Any

from phasegate_hooks.actions.blind import BlindRun
from phasegate_hooks.contract.errors import Location, WayOn
from phasegate_hooks.views import shapes
from phasegate_hooks.views.commands import command
from phasegate_hooks.views.findings import findings
from phasegate_hooks.views.terminal import BLANK, Line, line, steps

_OUTCOMES = {
    "same": "Nothing changes when the test labels are hidden.",
    "differs": "The run changes when the test labels are hidden.",
    "undecided": "The blind run is undecided.",
}


def is_ok(result: BlindRun) -> bool:
    if result.checks:
        return all(run.passed for run in result.checks)
    return result.verdict.outcome == "same"


def text(result: BlindRun, where: Location) -> Iterator[Line]:
    if result.checks:
        yield from findings(result.checks)
        return
    yield line(_OUTCOMES[result.verdict.outcome])
    yield from (line(detail, indent=2) for detail in result.verdict.details)
    yield from (BLANK, *steps([WayOn("To hold the project to it", command(where, "adopt"))]))


def shape(result: BlindRun) -> dict[str, Any]:
    verdict = result.verdict
    about = {"name": result.name, "outcome": verdict.outcome, "details": [*verdict.details]}
    return shapes.runs(result.checks) | {"ok": is_ok(result), **about}
