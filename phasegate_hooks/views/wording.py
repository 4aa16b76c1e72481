"""From a typed reason to its sentence and its commands.

A template's fields are the reason's facts, and a fact that is a reason is worded in turn.
`{fact:FILTER}` and `{fact:FILTER:ARGUMENT}` pass one through a filter of `_FILTERS`.
`{phasegate:WORDS}` and `{phase:advance:OPTIONS}` are command lines for the project at hand.
"""

import json
import re
import shlex
import string
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from phasegate_hooks.basics.text import counted, one_line, some_of
from phasegate_hooks.contract.errors import Location, Problem, RefusalError, WayOn
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.results import Attested, Evaluation
from phasegate_hooks.contract.state import NO_EXIT_CODE, CheckResult, Entry, Status, now
from phasegate_hooks.parsing.amendments import spell_value
from phasegate_hooks.rules.bars import BarChange
from phasegate_hooks.rules.results import ResultMove
from phasegate_hooks.views import commands
from phasegate_hooks.views.sentences import SENTENCES, STEPS


def say(reason: Reason | str, where: Location | None = None) -> str:
    return reason if isinstance(reason, str) else fill(SENTENCES[reason.kind], reason, where)


def fill(template: str, reason: Reason, where: Location | None) -> str:
    always = {"phasegate": _PROGRAM, "subject": commands.subject_option(where), "now": now()}
    return _Formatter(where).vformat(template, (), always | dict(reason.facts))


def message(problem: Problem, where: Location | None = None) -> str:
    text = say(problem.reason, where)
    if problem.commit and problem.is_mended:
        return f"commit {problem.commit[:7]}, mended since: {text.partition(';')[0]}"
    return f"commit {problem.commit[:7]}: {text}" if problem.commit else text


def located(problem: Problem, where: Location | None = None) -> str:
    code = f"{problem.code} " if problem.code else ""
    return f"{problem.file}:{problem.line}:{problem.column}: {code}{message(problem, where)}"


def ways_on(error: RefusalError) -> Iterator[WayOn]:
    for way in (error.reason, *error.steps):
        if isinstance(way, WayOn):
            yield way
        elif isinstance(way, Reason):
            for label, template in STEPS.get(way.kind, {}).items():
                yield WayOn(label, fill(template, way, error.location))


def shortfall(evaluation: Evaluation) -> str:
    declared, evidenced = evaluation.declared, evaluation.evidenced
    if evaluation.is_unavailable:
        return f"{declared} is declared, but {evaluation.next} cannot be checked here"
    if evaluation.awaits_review:
        return f"{declared} is declared, but {evaluation.next} awaits its review"
    reach = f"the evidence stops at {evidenced}" if evidenced else "no phase is evidenced"
    return f"{declared} is declared, but {reach}"


def attested_by(evaluation: Evaluation) -> Iterator[str]:
    """What counted on someone's word, and whose."""
    vouched: dict[Attested, list[str]] = {}
    for phase in evaluation.evidence:
        checks = [(run.check.label, run.absence) for run in phase.runs]
        for name, absence in [*checks, *((it.path, it.absence) for it in phase.artifacts)]:
            if absence and absence.attested:
                vouched.setdefault(absence.attested, []).append(name)
    for (by, at, is_signed), names in vouched.items():
        how = "attested and signed" if is_signed else "attested"
        yield one_line(f"{', '.join(names)}: {how} by {by} at {at}")


def exit_text(result: CheckResult) -> str:
    """How a check ended, in a few words."""
    if result.status is Status.TIMEOUT:
        return "timed out"
    if result.status is Status.SKIP:
        return f"exit {result.exit_code}: a skip is not a pass"
    return "no exit code" if result.exit_code == NO_EXIT_CODE else f"exit {result.exit_code}"


def move(change: BarChange) -> str:
    old, new = ("nothing" if it is None else spell_value(it) for it in (change.old, change.new))
    return f"{change.key} went from {old} to {new}"


def edits(changes: Sequence[BarChange]) -> str:
    """What ml.yml says of its sources is no bar."""
    pins = [change for change in changes if _pinned_source(change)]
    sources = [c for c in changes if c.key.startswith("sources.") and c not in pins]
    bars = [change for change in changes if change not in (*pins, *sources)]
    groups = {
        "bars moved": [*map(move, bars)],
        "the data is pinned anew": [*map(_pinned_source, pins)],
        "the sources changed": [*map(move, sources)],
    }
    return ", and ".join(f"{what}: {', '.join(each)}" for what, each in groups.items() if each)


def waiver(change: BarChange) -> str:
    return f"{change.key} is {spell_value(change.new)}"


def result_move(moved: ResultMove) -> str:
    if not moved.metric:
        return f"the test set changed from {moved.old} to {moved.new or 'one without an identity'}"
    return (
        f"{moved.metric} went from {figure(moved.old)} to {figure(moved.new)} on the same test set"
    )


def looks(count: int) -> str:
    return f"at least {counted(count, 'set')} of predictions scored on this test set"


def _pinned_source(change: BarChange) -> str:
    pin = re.fullmatch(r"sources\.(.*)\.sha256", change.key)
    return pin[1] if pin and change.new else ""


def _move_or_pin(change: BarChange) -> str:
    source = _pinned_source(change)
    return f"{source} is pinned anew" if source and not change.is_loosening else move(change)


def _entry(entry: Entry) -> str:
    return f"{entry.origin or 'start'} -> {entry.to} at {entry.at}"


def _json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


_PROGRAM = object()
_FILTERS: dict[str, Callable[..., str]] = {
    "all": lambda names: ", ".join(names) or "none",
    "some": lambda names: some_of(list(names)),
    "many": lambda names: some_of(list(names), 20),
    "either": " or ".join,
    "count": lambda items, nouns: counted(len(items), *nouns.split("/")),
    "agree": lambda items, verbs: verbs.split("/")[len(items) != 1],
    "if": lambda holds, text: text if holds else "",
    "unless": lambda holds, text: "" if holds else text,
    "quote": shlex.quote,
    "words": shlex.join,
    "json": _json,
    "quoted": lambda texts: ", ".join(map(_json, texts)),
    "exit": exit_text,
    "shortfall": shortfall,
    "entries": lambda entries: some_of([*map(_entry, entries)]),
    "moves": lambda changes: ", ".join(map(_move_or_pin, changes)),
    "edits": edits,
    "results": lambda moves: ", and ".join(map(result_move, moves)),
    "criteria": lambda criteria: some_of([*map(" ".join, criteria)]),
    "source": lambda criteria: _json(", ".join(map(" ".join, criteria))),
}


class _Formatter(string.Formatter):
    def __init__(self, where: Location | None) -> None:
        self._where = where

    def format_field(self, value: Any, format_spec: str) -> str:
        name, *argument = format_spec.split(":", 1)
        if value is _PROGRAM:
            return commands.command(self._where, format_spec)
        if isinstance(value, Reason):
            return say(value, self._where)
        if name in ("advance", "attest", "approve"):
            return commands.advance(self._where, value, "".join(argument), name)
        if name == "again":
            return commands.again(self._where, value)
        if name == "located":
            return located(value, self._where)
        return _FILTERS[name](value, *argument) if name in _FILTERS else format(value, format_spec)
