"""`audit` on a terminal, and as JSON."""

from collections.abc import Iterable, Iterator
from typing import Any

from phasegate_hooks.actions.auditing.outcome import Audit, Checked
from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.views.audit import figures, findings, words
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps

_MARKS = {"found": ("✗", "red"), "unknown": ("?", "yellow"), "clean": ("✓", "green")}


def text(audit: Audit, page: str | None) -> Iterator[Line]:
    mark, colour = _MARKS[audit.verdict]
    yield from (BLANK, line(Span(f"{mark} {findings.headline(audit)}", f"bold {colour}")), BLANK)
    yield from _figures(audit)
    yield from (line(Span(said, "dim"), indent=2) for said in findings.account(audit))
    yield from _section("Problems", _problems(audit))
    yield from _section("Why it cannot tell", _marked("?", "yellow", findings.doubts(audit)))
    yield from _section("Looked at, and fine", _marked("✓", "green", findings.passes(audit)))
    yield from _section("Worth knowing", _marked("·", "", findings.notes(audit)))
    yield from _section("Not looked at", _marked("·", "", findings.limits(audit)))
    ways = [WayOn("The page is in", page)] if page else []
    if audit.verdict == "clean" and audit.is_kept and not audit.is_gated:
        ways.append(WayOn("To have each commit keep this true", "phasegate adopt --last-run"))
    if ways:
        yield from (BLANK, *steps(ways))


def shape(audit: Audit) -> dict[str, Any]:
    measurements = (found for check in audit.checks for found in check.measurements)
    return {
        "ok": audit.verdict == "clean",
        "verdict": audit.verdict,
        "results": [*map(_result, audit.checks)],
        "measurements": [found.to_json() for found in measurements],
        "judged": findings.account(audit),
        "problems": [problem._asdict() for problem in findings.problems(audit)],
        "doubts": [*findings.doubts(audit)],
        "notes": [*findings.notes(audit)],
        "notLookedAt": findings.limits(audit),
    }


def _result(check: Checked) -> dict[str, str]:
    if not check.findings:
        return {"check": check.uses, "status": "pass", "message": words.plain(check.summary)}
    message = words.plain(check.findings[0].cause)
    return {"check": check.uses, "status": "fail", "message": message}


def _figures(audit: Audit) -> Iterator[Line]:
    table = [(found, [*figures.rows(audit, found)]) for found in audit.figures]
    names = max((len(found.metric.name) for found in audit.figures), default=0)
    shown = (figures.beside(row.value, rows[0].value) for _, rows in table for row in rows)
    values = max(map(len, shown), default=0)
    for found, (first, *others) in table:
        name, value = found.metric.name.ljust(names), figure(first.value).rjust(values)
        yield line(Span(f"{name}  {value}  ", "bold"), figures.interval(first), indent=2)
        for row in others:
            value = figures.beside(row.value, first.value).rjust(values)
            number = Span(value, "red" if row.kind == "miss" else "")
            yield line(number, f"  {row.label}", indent=names + 4)
    if table:
        yield BLANK


def _problems(audit: Audit) -> Iterator[Line]:
    for problem in findings.problems(audit):
        yield line(Span("✗ ", "red"), problem.what, indent=2)
        if problem.where:
            yield line(Span("Where: ", "bold"), problem.where, indent=4)
        if problem.fix:
            yield line(Span("Fix: ", "bold"), problem.fix, indent=4)


def _marked(mark: str, colour: str, texts: Iterable[str]) -> Iterator[Line]:
    return (line(Span(f"{mark} ", colour), said, indent=2) for said in dict.fromkeys(texts))


def _section(title: str, lines: Iterable[Line]) -> list[Line]:
    lines = list(lines)
    return [BLANK, line(Span(title, "bold")), *lines] if lines else []
