"""`explain` as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from phasegate_hooks.actions.explain import CheckHistory, Explanation
from phasegate_hooks.basics.text import counted, some_of
from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.measurements import table
from phasegate_hooks.contract.results import Evaluation
from phasegate_hooks.rules.verdict import defer_notice
from phasegate_hooks.views import refusals, shapes
from phasegate_hooks.views.rail import gap_of, rail
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps
from phasegate_hooks.views.wording import say, shortfall

_CAVEAT = "ignored data is today's, on every commit"
_MOST_FILES = 10
_MOST_FAILURES = 5
_MOST_MEASUREMENTS = 30


def text(explanation: Explanation) -> Iterator[Line]:
    project, problems, evaluation, blockers = explanation
    place = f"{project.root}: " if project.root else ""
    if problems:
        yield from (refusals.headline(place + counted(len(problems), "problem")), BLANK)
        yield from (*refusals.problems(problems, project.location), BLANK)
    if not evaluation:
        return
    if not blockers:
        yield line(f"{place}No check or artifact is blocking.")
        yield from _measured(evaluation)
        return
    phase = evaluation.evidence[-1].phase
    if gap_of(project, evaluation):
        cause = shortfall(evaluation)
    else:
        lack = "cannot be checked here" if evaluation.is_unavailable else "does not pass yet"
        cause = f"the claim holds; {phase.id} {lack}"
    yield refusals.headline(place + cause, "bold red" if evaluation.has_failure else "bold")
    yield from (BLANK, rail(project, evaluation))
    yield from (line(Span(say(note), "yellow"), indent=2) for note in defer_notice(project.state))
    yield from (BLANK, line(Span(f"{phase.id} {phase.name}", "bold"), indent=2))
    yield from (line(Span("Pitfall: ", "dim"), pitfall, indent=2) for pitfall in phase.pitfalls)
    for blocker, run, history in blockers:
        yield from (BLANK, *refusals.blocker(blocker, run, project.location))
        yield from (line(row, indent=6) for row in table(run.measurements if run else (), 20))
        yield from (line(fact, indent=4) for fact in (_facts(history) if history else ()))
        again = WayOn("Repeat it", refusals.repeat(project, [blocker.check] if run else []))
        yield from (item._replace(indent=4) for item in steps([again]))
    if evaluation.problems_ahead:
        yield from (BLANK, *refusals.open_problems(evaluation.problems_ahead, indent=2))
    yield from _measured(evaluation)


def _measured(evaluation: Evaluation) -> Iterator[Line]:
    """Of the checks that pass, without slices. A blocker has shown its own."""
    found = [it for run in evaluation.runs if run.passed for it in run.measurements if not it.slice]
    if found:
        yield from (BLANK, line(Span("Measured", "bold"), indent=2))
        yield from (line(row, indent=4) for row in table(found, _MOST_MEASUREMENTS))


def _facts(history: CheckHistory) -> Iterator[str]:
    if history.already_failing is not None:
        yield (
            "It was already failing before this change."
            if history.already_failing
            else "It passed before this change."
        )
    if history.past_not_run:
        yield f"It was not run on earlier commits: {say(history.past_not_run)}."
    if history.last_pass:
        yield f"It last passed at {history.last_pass.at}."
    if history.changed is not None:
        yield f"Changed since it passed: {_files(history.changed)}"
    if history.flaky:
        yield "Flaky, or short of an input: it both passed and failed on the same fingerprint."
    for failure in history.earlier_failures[:_MOST_FAILURES]:
        yield f"Earlier failure at {failure.at}: {failure.last_line or '(no output)'}"
        yield f"  ended by a change to: {_files(failure.ended_by)}"
    if history.ledger_damaged:
        yield "The ledger could not be read, so earlier failures may be missing."
    elif not history.earlier_failures:
        yield "No earlier failure is on record."
    if history.bisection:
        yield f"Bisect: {say(history.bisection.reason)} ({_CAVEAT})."


def _files(paths: list[str] | None) -> str:
    if paths is None:
        return "unknown, since git no longer has that tree"
    return some_of(paths, _MOST_FILES) or "no file that is tracked or among its inputs"


def to_json(explanation: Explanation) -> dict[str, Any]:
    project, problems, evaluation, blockers = explanation
    return {
        "ok": not problems and not blockers,
        "project": project.name,
        "problems": shapes.problems(problems, project.location),
        "evaluation": shapes.evaluation(evaluation),
        "measurements": shapes.measurements(evaluation),
        "openProblems": shapes.open_problems(evaluation),
        "blockers": [
            shapes.blocker(blocker)
            | {
                "output": run.result.output if run else None,
                "pitfalls": list(evaluation.evidence[-1].phase.pitfalls) if evaluation else [],
                "command": refusals.repeat(project, [blocker.check] if run else []),
                "history": _history_json(history) if history else None,
            }
            for blocker, run, history in blockers
        ],
    }


def _history_json(history: CheckHistory) -> dict[str, Any]:
    last, found = history.last_pass, history.bisection
    return {
        "alreadyFailing": history.already_failing,
        "pastNotRun": say(history.past_not_run) if history.past_not_run else None,
        "lastPass": {"at": last.at, "commit": last.commit} if last else None,
        "changedSinceLastPass": history.changed,
        "ledger": "unreadable" if history.ledger_damaged else "ok",
        "earlierFailures": [
            {"at": at, "message": words, "endedAt": ended_at, "endedBy": ended_by}
            for at, words, ended_at, ended_by in history.earlier_failures
        ],
        "flaky": history.flaky,
        "bisect": found and {"commit": found.commit, "message": say(found.reason), "note": _CAVEAT},
    }
