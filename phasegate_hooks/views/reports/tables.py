"""The rows of a report's tables: measurements, and each phase's evidence."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.actions.report import ProjectReport
from phasegate_hooks.actions.reporting.figures import Figure, Reading
from phasegate_hooks.actions.reporting.side import CheckEvidence
from phasegate_hooks.basics.text import file_size, seconds
from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.contract.metrics import Bar
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import Artifact, Attested, Source
from phasegate_hooks.views.reports.digest import moment
from phasegate_hooks.views.reports.items import Item, Tone
from phasegate_hooks.views.wording import say


class Cell(NamedTuple):
    value: str = "–"  # noqa: RUF001
    interval: str = ""
    remark: str = ""
    tone: Tone = "plain"


class Row(NamedTuple):
    check: str
    label: str
    before: Cell
    after: Cell
    change: Cell
    bar: str


def row(found: Figure) -> Row:
    label, ends = found.latest.measurement.label, (_cell(found.before), _cell(found.after))
    return Row(found.check.prefix, label, *ends, _change(found), _bars(found))


def bar_text(bar: Bar | None) -> str:
    return f"{'≥' if bar.metric.side == 'min' else '≤'} {bar.limit}" if bar else ""


def misses_bar(reading: Reading) -> bool:
    """A figure that is out of date was not held to today's bar."""
    bar, value = reading.bar, reading.measurement.value
    return bool(bar and not reading.is_outdated and not bar.is_met(value))


def evidence(report: ProjectReport, phase: Phase) -> Iterator[Item]:
    by_prefix = {finding.check.prefix: finding for finding in report.findings}
    is_claimed = (
        phase in report.project.flow.through(report.project.declared)
        if report.project.flow
        else False
    )
    found = [_check(by_prefix[prefix]) for prefix in phase.checks]
    phases = report.evaluation.evidence if report.evaluation else ()
    seen = next((it.artifacts for it in phases if it.phase == phase), None)
    found += map(_artifact, seen) if seen else (Item("not checked", it) for it in phase.artifacts)
    # Beyond the claim, what does not pass is work in progress.
    return (it if is_claimed or it.tone != "bad" else it._replace(tone="plain") for it in found)


def _bars(found: Figure) -> str:
    old, new = (found.before or found.latest).bar, found.latest.bar
    if old == new:
        return bar_text(new)
    if old and new and old.metric.side == new.metric.side:
        return f"{bar_text(old)} → {new.limit}"
    return f"{bar_text(old) or 'none'} → {bar_text(new) or 'none'}"


def _cell(reading: Reading | None) -> Cell:
    if not reading:
        return Cell()
    value, _, interval = reading.measurement.figures.partition(" ")
    if misses_bar(reading):
        return Cell(value, interval, "misses the bar", "bad")
    return Cell(value, interval, "out of date" if reading.is_outdated else "", "warn")


def _change(found: Figure) -> Cell:
    if not found.before or not found.after or found.after.is_outdated:
        return Cell("")
    old, new = found.before.measurement.value, found.after.measurement.value
    if figure(old) == figure(new):
        return Cell("none")
    # Between two figures of four decimals, the step is what a reader would work out.
    is_ordinary = "." in figure(old) + figure(new) and "e" not in figure(old) + figure(new)
    step = f"{abs(round(new, 4) - round(old, 4)):.4f}" if is_ordinary else figure(abs(new - old))
    text = f"{'+' if new > old else '−'}{step}"  # noqa: RUF001
    if found.has_other_test_set:
        is_known = found.before.test_set and found.after.test_set
        return Cell("not comparable", "", "another test set", "warn") if is_known else Cell(text)
    if not (bar := found.after.bar):
        return Cell(text)
    return (
        Cell(text, "", "better", "good")
        if bar.metric.gain(new, old) > 0
        else Cell(text, "", "worse", "warn")
    )


def _check(finding: CheckEvidence) -> Item:
    run, name = finding.run, finding.check.files[0]
    if attested := finding.attested:
        # The gate stopped before it, and so did not count it.
        text = f"{name}, {_vouched(attested)}"
        return Item("attested", text, "good") if run else Item("not run", text)
    if not run:
        why = f"; {say(finding.objection)}" if finding.is_outdated and finding.objection else ""
        return Item("not run", name + why)
    if run.absence:
        return Item(
            "unavailable",
            f"{name}: {say(run.absence.why)}",
            "plain",
            run.result.output if run.absent else "",
        )
    if run.objection:
        return (
            Item("rejected", name, "bad")
            if run.objection.kind is Why.REJECTED
            else Item("in review", name, "warn")
        )
    took = "cached" if run.source is Source.CACHE else seconds(run.result.duration_ms)
    text = run.script if run.source is Source.RECORDS else f"{run.script} ({took})"
    return Item(run.result.status.value, text, "good" if run.passed else "bad", run.result.output)


def _artifact(artifact: Artifact) -> Item:
    if absence := artifact.absence:
        if absence.attested:
            return Item("attested", f"{artifact.path}, {_vouched(absence.attested)}", "good")
        return Item("unavailable", f"{artifact.path}: {say(absence.why)}")
    if artifact.problem:
        return Item("missing", artifact.path, "bad")
    facts = [file_size(artifact.size)] if artifact.size else []
    if artifact.ignored:
        facts.append("git-ignored")
    return Item("ok", f"{artifact.path} ({', '.join(facts)})" if facts else artifact.path, "good")


def _vouched(attested: Attested) -> str:
    return (
        f"{'signed' if attested.is_signed else 'attested'} by {attested.by}, {moment(attested.at)}"
    )
