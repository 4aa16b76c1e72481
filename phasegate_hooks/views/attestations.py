"""`attest`, `approve` and `reject` as text and as JSON."""

from collections.abc import Iterator, Sequence

from phasegate_hooks.actions.attest import Attesting
from phasegate_hooks.actions.review import Reviewed
from phasegate_hooks.basics.text import counted, one_line
from phasegate_hooks.contract.attestation import attestation_path
from phasegate_hooks.contract.checks import label_of
from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.flow import Supersession
from phasegate_hooks.contract.measurements import table
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Draft
from phasegate_hooks.rules.bars import waivers
from phasegate_hooks.rules.evaluation import blockers_in, excused_in
from phasegate_hooks.rules.verdict import unused_data
from phasegate_hooks.views import refusals, shapes
from phasegate_hooks.views.shapes import Json
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps
from phasegate_hooks.views.wording import looks, result_move, say, waiver

_MOST_MEASUREMENTS = 12
_MOST_REASONS = 10


def draft_warnings(draft: Draft) -> Iterator[Reason]:
    if not draft.is_steady:
        yield Why.NOT_ATTESTABLE(name=draft.name)
    elif draft.outdated_pins:
        yield Why.PINS_OUTDATED(name=draft.name, files=draft.outdated_pins)


def attested(result: "Attesting") -> Iterator[Line]:
    project, phase, evidence, written, commit, signers_commit, explained, _ = result
    if signers_commit:
        yield line(Span(f"{signers_commit[:7]} ", "yellow"), Span("change the signers", "bold"))
    if commit:
        title = f"attest {counted(len(written), 'result')} through {phase}"
        yield line(Span(f"{commit[:7]} ", "yellow"), Span(title, "bold"))
        yield from (line(attestation_path(draft.check), indent=2) for draft in written)
        yield from (line(f"The reason is on record: {result_move(it)}.") for it in explained)
    elif result.ok:
        yield line(f"Nothing new to attest through {phase}.")
    yield from map(refusals.warning, _warnings(result))
    failed = []
    for found in (found for found in evidence if not found.passed):
        yield from (
            BLANK,
            refusals.headline(f"{found.phase.id} does not pass, and is not attested"),
        )
        runs = {run.result.check: run for run in found.runs}
        for blocker in blockers_in(found):
            run = runs.get(blocker.check) if blocker.kind == "check" else None
            failed += [blocker.check] if run else []
            yield from refusals.blocker(blocker, run, project.location)
    if not result.ok:
        again = WayOn("Fix it, commit, and try again", refusals.repeat(project, failed))
        yield from (BLANK, *steps([again]))


def attested_json(result: "Attesting") -> Json:
    return {
        "ok": result.ok,
        "phase": result.phase,
        "commit": result.commit or result.signers_commit,
        "written": [attestation_path(draft.check) for draft in result.written],
        "looks": next(filter(None, (it.attestation.looks for it in result.written)), None),
        "unavailable": [it.check for found in result.evidence for it in excused_in(found)],
        "blockers": [shapes.blocker(it) for found in result.evidence for it in blockers_in(found)],
        "warnings": _warnings(result),
    }


def reviewed(result: "Reviewed") -> Iterator[Line]:
    project, judged, review, commit = result
    yield line(Span(f"The evidence through {review.phase}, as attested:", "bold"))
    for check, (attestation, person) in judged.attested:
        what = check.files[0] if check.files else f"the artifacts of {check.phase}"
        yield line(what, Span(f"  {person.name}, {attestation.at}", "dim"), indent=2)
        rows = table(attestation.measurements, _MOST_MEASUREMENTS)
        yield from (line(row, indent=6) for row in rows)
        yield from [line(looks(attestation.looks), indent=6)] if attestation.looks else ()
    data = {found for _, stored in judged.attested for found in stored.attestation.data.values()}
    yield from (BLANK, line(Span("On this data:", "bold"))) if data else ()
    yield from (line(Span(f"{it.digest[:12]}  ", "dim"), it.name, indent=2) for it in sorted(data))
    bars = project.builtins.ml.get("accept") or {}
    yield from (BLANK, line(Span("Against these bars:", "bold"))) if bars else ()
    for name, bar in bars.items():
        limits = (
            f"{side} {value}" for side, value in (bar or {}).items() if side in ("min", "max")
        )
        yield line(f"{name}: {', '.join(limits)}", indent=2)
    waived = waivers(project.builtins)
    yield from (BLANK, line(Span("With these waivers:", "bold yellow"))) if waived else ()
    for change in waived:
        label = label_of(project.scripts[str(change.prefix)][0])
        text = waiver(change).replace(f"check {change.prefix}", f"{label}:", 1)
        yield line(one_line(text), indent=2)
    yield from _reasons_on_record(project.flow.supersedes if project.flow else ())
    yield from (BLANK, line(Span("Open problems:", "bold yellow"))) if judged.tally.open else ()
    for rejection, person, _ in judged.tally.open:
        yield from (line(one_line(f"{person.name}: {it}"), indent=2) for it in rejection.problems)
    yield BLANK
    if not commit:
        yield line("You have approved this evidence already.")
        return
    yield line(Span(f"{commit[:7]} ", "yellow"), Span(f"{review.verdict} {review.phase}", "bold"))


def _reasons_on_record(notes: Sequence[Supersession]) -> Iterator[Line]:
    """For a lower bar, a worse result or another test set."""
    if notes:
        yield from (BLANK, line(Span("After these changes, with their reasons:", "bold yellow")))
    if earlier := notes[:-_MOST_REASONS]:
        yield line(f"{len(earlier)} earlier, under supersedes in phases.yml", indent=2)
    for note in notes[-_MOST_REASONS:]:
        yield line(one_line(f"{note.source} -> {note.replaced_by}"), indent=2)
        yield line(one_line(note.reason), indent=6)


def reviewed_json(result: "Reviewed") -> Json:
    _, judged, review, commit = result
    return {
        "ok": True,
        "commit": commit,
        "review": review.to_json(),
        "measurements": [
            found.to_json() for _, (it, _) in judged.attested for found in it.measurements
        ],
        "openProblems": [{"by": by, "problem": text} for by, text in judged.open_problems],
    }


def _warnings(result: "Attesting") -> list[str]:
    return [*dict.fromkeys(say(note, result.project.location) for note in _notes(result))]


def _notes(result: "Attesting") -> Iterator[Reason]:
    yield from result.notes
    for found in result.evidence:
        yield from (note for draft in found.drafts for note in draft_warnings(draft))
        yield from (blocker.reason for blocker in excused_in(found))
    yield from unused_data(result.evidence)
