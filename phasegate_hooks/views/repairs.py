"""The repair packet as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from phasegate_hooks.actions.bisect import CAVEAT
from phasegate_hooks.actions.explain import Packet, Past, Repair
from phasegate_hooks.contract.errors import Step
from phasegate_hooks.contract.text import counted, some_of
from phasegate_hooks.rules.verdict import defer_notice, shortfall
from phasegate_hooks.views import findings
from phasegate_hooks.views.rail import gap_of, rail
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps

_MOST_FILES = 10
_MOST_FAILURES = 5


def text(packet: Packet) -> Iterator[Line]:
    project, problems, evaluation, repairs = packet
    place = f"{project.root}: " if project.root else ""
    if problems:
        yield from (findings.headline(place + counted(len(problems), "problem")), BLANK)
        yield from (*findings.problems(problems), BLANK)
    if not evaluation:
        return
    if not repairs:
        yield line(f"{place}No check or artifact is blocking.")
        return
    phase = evaluation.evidence[-1].phase
    cause = (
        shortfall(evaluation)
        if gap_of(project, evaluation)
        else f"the claim holds; {phase.id} does not pass yet"
    )
    yield from (findings.headline(place + cause), BLANK, rail(project, evaluation))
    yield from (
        line(Span(note, "yellow"), indent=2)
        for note in (defer_notice(project.state) if project.state else ())
    )
    yield from (BLANK, line(Span(f"{phase.id} {phase.name}", "bold"), indent=2))
    yield from (line(Span("Pitfall: ", "dim"), pitfall, indent=2) for pitfall in phase.pitfalls)
    for repair in repairs:
        yield from (BLANK, *findings.blocker(project, repair.blocker, repair.run))
        yield from (line(fact, indent=4) for fact in (_facts(repair.past) if repair.past else ()))
        yield from (item._replace(indent=4) for item in steps([Step("Repeat it", repair.command)]))


def _facts(past: Past) -> Iterator[str]:
    if past.already_failing is not None:
        yield (
            "It was already failing before this change."
            if past.already_failing
            else "It passed before this change."
        )
    if past.last_pass:
        yield f"It last passed at {past.last_pass.at}."
    if past.changed is not None:
        yield f"Changed since it passed: {_files(past.changed)}"
    if past.flaky:
        yield "Flaky, or short of an input: it both passed and failed on the same fingerprint."
    for failure in past.earlier_failures[:_MOST_FAILURES]:
        yield f"Earlier failure at {failure.at}: {failure.words or '(no output)'}"
        yield f"  ended by a change to: {_files(failure.ended_by)}"
    if past.ledger_damaged:
        yield "The ledger could not be read, so earlier failures may be missing."
    elif not past.earlier_failures:
        yield "No earlier failure is on record."
    if past.bisection:
        yield f"Bisect: {past.bisection.message} ({CAVEAT})."


def _files(paths: list[str] | None) -> str:
    if paths is None:
        return "unknown, since git no longer has that tree"
    return some_of(paths, _MOST_FILES) or "no file that is tracked or among its inputs"


def to_json(packet: Packet) -> dict[str, Any]:
    return {
        "ok": not packet.problems and not packet.repairs,
        "project": packet.project.name,
        "problems": [problem._asdict() for problem in packet.problems],
        "evaluation": packet.evaluation.to_json() if packet.evaluation else None,
        "blockers": [*map(_repair_json, packet.repairs)],
    }


def _repair_json(repair: Repair) -> dict[str, Any]:
    return repair.blocker._asdict() | {
        "output": repair.run.result.output if repair.run else None,
        "pitfalls": list(repair.pitfalls),
        "command": repair.command,
        "history": _past_json(repair.past) if repair.past else None,
    }


def _past_json(past: Past) -> dict[str, Any]:
    last = past.last_pass
    return {
        "alreadyFailing": past.already_failing,
        "lastPass": {"at": last.at, "commit": last.commit} if last else None,
        "changedSinceLastPass": past.changed,
        "ledger": "unreadable" if past.ledger_damaged else "ok",
        "earlierFailures": [
            {"at": at, "message": words, "endedAt": ended_at, "endedBy": ended_by}
            for at, words, ended_at, ended_by in past.earlier_failures
        ],
        "flaky": past.flaky,
        "bisect": past.bisection._asdict() | {"note": CAVEAT} if past.bisection else None,
    }
