"""What a reviewer reads first: the verdict, what needs a decision, and what moved."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from phasegate_hooks.actions.log import Logged
from phasegate_hooks.actions.report import ProjectReport
from phasegate_hooks.actions.reporting.changes import BarMove, DataChange
from phasegate_hooks.actions.reporting.figures import leading
from phasegate_hooks.actions.reporting.rounds import Round, Standing, Vote
from phasegate_hooks.basics.text import counted, some_of
from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.contract.measurements import UNSCORED, figure
from phasegate_hooks.contract.ml_keys import has_scores, paths_at, value_at
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import Attested, Blocker, Evaluation
from phasegate_hooks.contract.state import parse_time
from phasegate_hooks.project.messages import headline
from phasegate_hooks.rules.bars import BarChange, waivers
from phasegate_hooks.rules.entries import Action
from phasegate_hooks.rules.results import BEST, TEST_SET, is_result_key
from phasegate_hooks.rules.verdict import Outcome, attestation_notes
from phasegate_hooks.views.rail import gap_of
from phasegate_hooks.views.reports import runs
from phasegate_hooks.views.reports.items import Item, quoted
from phasegate_hooks.views.status import summary
from phasegate_hooks.views.wording import exit_text, located, looks, move, say, waiver

_OUTPUT_LINES = 8
_SUSPICIOUS_SHARE = 0.5 + 1e-9
"""An honest change seldom removes more than half of a model's error."""
_STANDINGS: dict[Standing, str] = {
    "counts": "",
    "blocks": " (blocks)",
    "open": " (open)",
    "answered": " (answered)",
    "own": " (does not count: they attested it)",
    "past": "",
}


class Ahead(NamedTuple):
    """The first phase beyond the claim that does not pass yet."""

    phase: Phase
    items: list[Item]


def moment(text: str) -> str:
    found = parse_time(text)
    return f"{found:%Y-%m-%d %H:%M %Z}" if found else text


def verdict(report: ProjectReport) -> Item:
    project, evaluation = report.project, report.evaluation
    if report.problems:
        return Item("Blocked", f"the record has {counted(len(report.problems), 'problem')}", "bad")
    if any(warning.kind is Why.RETIRED for warning in report.warnings):
        return Item("Retired", "the project was deleted, and its history with it", "warn")
    if not project.state:
        return Item("Not started", "no phase is declared")
    if not evaluation:
        return Item("Not checked", f"{project.declared} is declared, and no check was run")
    text = summary(project, evaluation)
    match report.outcome:
        case Outcome.VERIFIED | Outcome.ATTESTED:
            return Item(report.outcome.capitalize(), text, "good")
        case Outcome.DEFERRED:
            return Item("Deferred", text, "warn")
        case Outcome.NOT_STARTED:
            return Item("Not started", text)
    if evaluation.is_unavailable:
        return Item("Unavailable", text)
    return (
        Item("In review", text, "warn")
        if evaluation.awaits_review
        else Item("Blocked", text, "bad")
    )


def vouching(report: ProjectReport) -> Iterator[str]:
    """What stands on someone's word, and whose."""
    if has_scores(report.project.builtins.ml):
        yield "The scores were given by the project's own evaluation. phasegate only averaged them."
    named = [(it.check.prefix, it.attested) for it in report.findings]
    phases = report.evaluation.evidence if report.evaluation else ()
    named += [(it.path, it.absence.attested) for p in phases for it in p.artifacts if it.absence]
    people: dict[tuple[str, bool], list[tuple[str, Attested]]] = {}
    for name, attested in named:
        if attested:
            people.setdefault((attested.by, attested.is_signed), []).append((name, attested))
    for (by, is_signed), own in people.items():
        times = sorted({moment(attested.at) for _, attested in own})
        when = times[0] if len(times) == 1 else f"{times[0]} to {times[-1]}"
        names = some_of([name for name, _ in own], 15)
        yield f"Attested{' and signed' if is_signed else ''} by {by}, {when}: {names}."
    counts = (it.stored.attestation.looks for it in report.findings if it.stored)
    if count := next(filter(None, counts), None):
        yield f"Looks: {looks(count)}."
    if not all(is_signed for _, is_signed in people):
        yield f"{say(Why.NO_SIGNERS()).capitalize()}."


def decisions(report: ProjectReport) -> Iterator[Item]:
    project, evaluation = report.project, report.evaluation
    where = project.location
    yield from (Item("Problem", located(it, where), "bad") for it in report.problems)
    if evaluation and gap_of(project, evaluation):
        yield from _blockers(report, evaluation)
    yield from _review(report)
    if defer := project.state and project.state.defer:
        lapse = f" It does not count: {say(report.defer_lapse)}." if report.defer_lapse else ""
        text = f"{defer.scope or project.declared}, by {defer.by}, {moment(defer.at)}"
        yield Item("Deferred", f"{text}: {quoted(defer.reason)}{lapse}", "warn")
    if report.base:
        yield from loosenings(report)
        yield from _other_features(report)
        yield from _leaps(report)
        yield from _edits(report)
    if report.signers_changed:
        yield Item("Signers", "the list of who may attest and review has changed", "warn")
    yield from _waivers(report)
    yield from runs.decisions(report)
    for note in attestation_notes(evaluation) if evaluation else ():
        yield Item("Attestation", say(note, where))
    if not evaluation and (stale := [it for it in report.findings if it.is_outdated]):
        names, why = some_of([it.check.label for it in stale], 15), say(stale[0].objection or "")
        yield Item("Out of date", f"no attestation holds for {names}. For the first: {why}", "warn")
    for warning in report.warnings:
        if warning.kind not in (Why.BARS_MOVED, Why.RETIRED):
            yield Item("Warning", located(warning, where), "warn")


def loosenings(report: ProjectReport) -> Iterator[Item]:
    """One for each reason. An entry in someone's own words speaks for any bar."""
    notes = report.bars.notes
    by_reasons: dict[tuple[str, ...], list[str]] = {}
    for change, reasons in report.bars.moves:
        if is_result_key(change.key):
            yield _result_move(change, reasons)
        elif change.is_loosening:
            given = reasons or tuple(note.reason for note in notes)
            by_reasons.setdefault(given, []).append(move(change))
    for given, moves in by_reasons.items():
        why = f": {'; '.join(map(quoted, given))}" if given else ", with no reason given"
        yield Item("Loosened", ", ".join(moves) + why, "warn")
    for note in notes:
        text = f"{note.source}, by {note.replaced_by}: {quoted(note.reason)}"
        yield Item("Superseded", text, "warn")


def movements(report: ProjectReport) -> Iterator[Item]:
    """Of a range. Without one, the timeline has it all."""
    if not report.base:
        return
    if not report.before:
        yield Item("Nothing to compare", "the project is new, or could not be read at the base")
    yield from _transitions(report)
    # A pin that moved shows as a change of the data.
    free = [it for it in report.bars.moves if not it.change.is_loosening and not _is_pin(it.change)]
    if free:
        yield Item("Tightened or added", some_of([*map(_free_move, free)], 6))
    for role, changes in groupby(report.data, lambda it: it.role):
        yield Item(role.capitalize(), some_of([*map(_data, changes)], 6))
    for found in report.reviewing.rounds:
        if found.is_current or any(vote.is_new for vote in found.votes):
            yield round_of_review(found)


def round_of_review(found: Round) -> Item:
    evidence = "this evidence" if found.is_current else "earlier evidence"
    votes = "; ".join(map(_vote, found.votes))
    return Item(f"Review, round {found.number}", f"{found.phase}, on {evidence}: {votes}")


def ahead(report: ProjectReport) -> Ahead | None:
    evaluation = report.evaluation
    if not evaluation or not evaluation.next or gap_of(report.project, evaluation):
        return None
    items = [it._replace(tone="plain") for it in _blockers(report, evaluation, "Not yet")]
    return Ahead(evaluation.evidence[-1].phase, items)


def _blockers(
    report: ProjectReport, evaluation: Evaluation, label: str = "Failing"
) -> Iterator[Item]:
    """What blocks, apart from reviews, which have lines of their own."""
    where, blockers = report.project.location, evaluation.blockers

    def failing(blocker: Blocker) -> Item:
        if not (run := evaluation.run_of(blocker)):
            return Item(label, f"{blocker.stage}: {say(blocker.reason, where)}", "bad")
        rows = run.result.output.split("\n")[-_OUTPUT_LINES:]
        text = f"{blocker.stage}: {run.script} ({exit_text(run.result)})"
        return Item(label, text, "bad", "\n".join(rows))

    reviews = [it.check.prefix for it in report.reviewing.checks]
    others = [it for it in blockers if it.kind != "check" or it.check not in reviews]
    yield from (failing(it) for it in others if not it.is_unavailable)
    if unavailable := [it for it in others if it.is_unavailable]:
        labels = {it.check.prefix: it.check.label for it in report.findings}
        rest = [labels.get(it.check, it.check) for it in unavailable[1:]]
        likewise = f". Likewise {some_of(rest, 6)}" if rest else ""
        yield Item("Unavailable", say(unavailable[0].reason, where) + likewise)


def _waivers(report: ProjectReport) -> Iterator[Item]:
    """All that are in force, since one that came with the project never moved."""
    told = [it.change.key for it in report.bars.moves if it.change.is_loosening]
    for it in waivers(report.project.builtins):
        own = (m for f in report.findings if f.check.prefix == it.prefix for m in f.measurements)
        name = UNSCORED if it.pointer == ("unscored",) else f"leaked_{it.pointer[-1]}"
        leaked = int(sum(m.value for m in own if m.name == name))
        through = f", which lets {counted(leaked, 'row')} through" if leaked else ""
        if through or not report.base or it.key not in told:
            yield Item("Waived", waiver(it) + through, "warn")


def _review(report: ProjectReport) -> Iterator[Item]:
    flow, where = report.project.flow or Flow(()), report.project.location
    claimed = [phase.id for phase in flow.through(report.project.declared)]
    for found in report.reviewing.checks:
        is_ripe = found.check.phase in claimed or not found.unattested
        if is_ripe and (objection := found.objection):
            is_rejected = objection.kind is Why.REJECTED
            label, text = "Rejected" if is_rejected else "Review", say(objection, where)
            yield Item(label, text, "bad" if is_rejected else "warn")
    for vote in (vote for found in report.reviewing.rounds for vote in found.votes):
        review, person, _ = vote.judgement
        if vote.standing == "counts" and vote.is_before_code_change:
            text = f"since {person.name} approved, the training code or its record has changed"
            same = "The bars, the data, the model and the predictions are the same"
            yield Item("Code changed", f"{text}. {same}, so the approval stands", "warn")
        for problem in review.problems if vote.standing == "open" else ():
            yield Item("Open problem", f"from {person.name}: {quoted(problem)}", "warn")
    if count := report.reviewing.uncounted:
        text = "not signed by a listed key, or made for another project"
        yield Item("Not counted", f"{counted(count, 'review is', 'reviews are')} {text}", "warn")


def _edits(report: ProjectReport) -> Iterator[Item]:
    """One for each file, at its last edit. A bar that moved has been told already."""
    untold = [
        it for it in report.edits if not report.before or it.role.kind is not Why.EDIT_OF_BARS
    ]
    for edit in {it.path: it for it in reversed(untold)}.values():
        text = f"{edit.verb} {say(edit.role)}: {edit.path}"
        yield Item("Criteria", text, "warn", commit=edit.commit)


def _transitions(report: ProjectReport) -> Iterator[Item]:
    """Steps forward that follow each other, with nothing more to say, are told as one."""

    def likeness(item: Logged) -> object:
        is_plain = item.action is Action.ADVANCE and not item.reason and item.summary
        return (item.summary.author, item.summary.signed_off) if is_plain and item.summary else item

    for _, group in groupby(reversed(report.timeline), likeness):
        first, last = (steps := [*group])[0], steps[-1]
        whole = last.entry._replace(origin=first.entry.origin)
        text = headline(whole, report.project.flow or Flow(()))
        if about := last.summary:
            text += f", by {about.author}{'' if about.signed_off else ', not signed off'}"
        if last.reason:
            text += f": {quoted(last.reason)}"
        yield Item("Transition", text, commit=last.commit)


def _result_move(change: BarChange, reasons: tuple[str, ...]) -> Item:
    why, name = "; ".join(map(quoted, reasons)), change.key.rpartition(" ")[2]
    if name == TEST_SET:
        return Item(
            "Another test set", f"results before and after cannot be compared: {why}", "warn"
        )
    old, new = (figure(it) if isinstance(it, float) else it for it in (change.old, change.new))
    return Item("Worse", f"{name.removeprefix(BEST)} went from {old} to {new}: {why}", "warn")


def _other_features(report: ProjectReport) -> Iterator[Item]:
    """Without ids, other rows with the same labels would pass for the same test set."""
    ml = report.project.builtins.ml
    has_changed = any(it.name in paths_at(ml, "data.test") and it.before for it in report.data)
    is_same_set = any(it.latest.test_set and not it.has_other_test_set for it in report.figures)
    if has_changed and is_same_set and not value_at(ml, "columns.id"):
        text = "its features changed, and without ids nothing shows that the rows are the same"
        yield Item("Test split", text, "warn")


def _leaps(report: ProjectReport) -> Iterator[Item]:
    for found in leading(report.figures):
        if (share := found.error_removed) > _SUSPICIOUS_SHARE and found.before and found.after:
            old, new = found.before.measurement, found.after.measurement
            went = f"{new.name} went from {figure(old.value)} to {figure(new.value)}"
            text = f"{went}, which removes {math.floor(100 * share)}% of the remaining error"
            yield Item("Large gain", f"{text}. Make sure that no leak caused it", "warn")


def _free_move(moved: BarMove) -> str:
    return move(moved.change) + "".join(f" ({quoted(reason)})" for reason in moved.reasons)


def _is_pin(change: BarChange) -> bool:
    return change.key.startswith("sources.") and change.key.endswith(".sha256")


def _data(change: DataChange) -> str:
    def version(resource: Resource) -> str:
        return resource.digest[:7] + (
            f" in {counted(resource.files, 'file')}" if resource.files else ""
        )

    if change.before and change.after:
        return f"{change.name} changed ({version(change.before)} → {version(change.after)})"
    return f"{change.name} is {'newly' if change.after else 'no longer'} on record"


def _vote(vote: Vote) -> str:
    review, person, _ = vote.judgement
    verb = "approved" if review.verdict == "approve" else "rejected"
    said = ", ".join(map(quoted, filter(None, (review.reason, *review.problems))))
    text = f"{verb} by {person.name}, {moment(review.at)}{_STANDINGS[vote.standing]}"
    return f"{text}: {said}" if said else text
