"""The gate's table: what the evidence, or the lack of it, means for a claim."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.reasons import Cause, Reason, Why
from phasegate_hooks.contract.results import Evaluation, PhaseEvidence
from phasegate_hooks.contract.state import State, parse_time
from phasegate_hooks.rules.entries import Action, action_of
from phasegate_hooks.rules.evaluation import excused_in, unproven
from phasegate_hooks.rules.history import Claim

_DAY = timedelta(days=1)


class Outcome(StrEnum):
    VERIFIED = "verified"
    ATTESTED = "attested"
    DEFERRED = "deferred"
    NOT_STARTED = "not-started"
    NOT_RUN = "not-run"
    BLOCKED = "blocked"


class Decision(NamedTuple):
    outcome: Outcome
    notes: tuple[Reason, ...] = ()
    """What a person should be told, even when the subject passes."""


def defer_lapse(claim: Claim, max_days: float | None, now: datetime) -> Reason | None:
    """Why the state's defer is not in force, or None if it is."""
    flow, state = claim
    if state.defer is None:
        return Why.NO_DEFER()
    if not defer_is_current(flow, state):
        return Why.DEFER_OUTDATED()
    if max_days is None:
        return None
    moment = parse_time(state.defer.at)
    # A day's grace covers a wrong clock; a date beyond that would outlive any limit.
    if moment is None or moment - now > _DAY:
        return Why.DEFER_UNDATED(at=state.defer.at)
    return Why.DEFER_EXPIRED(days=max_days) if (now - moment) / _DAY > max_days else None


def defer_is_current(flow: Flow, state: State) -> bool:
    """No move follows the entry that set the defer, or the merge that carried it over."""
    for entry in reversed(state.history):
        action = action_of(entry, flow)
        if action is not Action.MERGE or entry.defer == state.defer:
            return action in (Action.DEFER, Action.MERGE) and entry.to == state.declared
    return False


def is_fresh_start(flow: Flow, state: State) -> bool:
    """The first phase is declared, but as the place to work from and not as a claim."""
    if state.declared != flow.ids[0]:
        return False
    # A merge may have reordered the entries, so this asks what happened and not what came last.
    actions = {action_of(entry, flow) for entry in state.history if entry.to == state.declared}
    came_back = Action.ROLLBACK in actions or any(flow.position(e.to) > 0 for e in state.history)
    return came_back or Action.ADVANCE not in actions


def defer_notice(state: State | None) -> tuple[Reason, ...]:
    if not state or not (defer := state.defer):
        return ()
    return (Why.DEFERRED_BY(scope=defer.scope or state.declared, defer=defer),)


def decide(
    claim: Claim,
    evaluation: Evaluation,
    lapse: Reason | None,
    skipped: tuple[str, ...],
    routine: tuple[str, ...] = (),
) -> Decision:
    """`lapse` is why no defer counts, and `skipped` names the checks that `skipIn` left out.

    Those among `routine` go unmentioned: a warning at every commit would drown the others.
    """
    flow, state = claim
    notice = defer_notice(state)
    if not (missing := unproven(flow, evaluation)):
        remarks = attestation_notes(evaluation)
        told = tuple(name for name in skipped if name not in routine)
        left_out = _passed_over(evaluation)
        if told:
            left_out.insert(0, Why.CHECKS_SKIPPED(names=told))
        if left_out or skipped:
            return Decision(Outcome.NOT_RUN, (*_needed([*left_out, *remarks]), *notice))
        outcome = Outcome.ATTESTED if evaluation.attested else Outcome.VERIFIED
        if notice:
            notice += (Why.DEFER_NOT_NEEDED(),)
        return Decision(outcome, (*remarks, *notice))
    if lapse is None:
        gap = Why.GAP_DEFERRED(evaluation=evaluation, phases=[phase.id for phase in missing])
        return Decision(Outcome.DEFERRED, (gap, *notice))
    if is_fresh_start(flow, state):
        return Decision(Outcome.NOT_STARTED, (Why.STARTING_POINT(phase=state.declared), *notice))
    return Decision(Outcome.BLOCKED, (*notice, Why.DEFER_VOID(why=lapse)) if notice else ())


def attestation_notes(evaluation: Evaluation) -> list[Reason]:
    """Data that is here and was not used, and attestations that have gone out of date."""
    notes = unused_data(evaluation.evidence)
    drafts = [draft for phase in evaluation.evidence for draft in phase.drafts if draft.is_renewal]
    if drafts:
        names = [draft.name for draft in drafts]
        notes.append(Why.ATTEST_IS_DUE(names=names, way_on=drafts[-1].way_on))
    return notes


def unused_data(evidence: Iterable[PhaseEvidence]) -> list[Reason]:
    """One note for each cause, however many checks share it."""
    names: dict[Cause, dict[str, None]] = {}
    for absence in (absence for phase in evidence for absence in phase.absences):
        if absence.attested and absence.needs_telling:
            own = dict(absence.why.facts)["names"]
            names.setdefault(absence.why.kind, {}).update(dict.fromkeys(own))
    notes = {why: why(names=[*found]) for why, found in names.items()}
    if Why.DATA_BEHIND in notes and Why.DATA_OF_ANOTHER_RUN in notes:
        # Whoever fetches the data fetches or makes the outputs next.
        del notes[Why.DATA_OF_ANOTHER_RUN]
        behind, outputs = notes[Why.DATA_BEHIND], [*names[Why.DATA_OF_ANOTHER_RUN]]
        notes[Why.DATA_BEHIND] = Why.DATA_AND_OUTPUTS_BEHIND(behind=behind, outputs=outputs)
    return [*notes.values()]


def _passed_over(evaluation: Evaluation) -> list[Reason]:
    """One note for all that is unavailable, since it mostly has one cause."""
    excused = [blocker for phase in evaluation.evidence for blocker in excused_in(phase)]
    others = [blocker.reason for blocker in excused if not blocker.is_unavailable]
    if not (unavailable := [blocker for blocker in excused if blocker.is_unavailable]):
        return others
    absence = dict(unavailable[0].reason.facts)["absence"]
    names = [*map(evaluation.label_of, unavailable)]
    return [Why.PASSED_OVER(names=names, absence=absence), *others]


def _needed(notes: list[Reason]) -> list[Reason]:
    """That a review has to wait follows from an attestation that is due, and has its way on."""
    if any(note.kind in (Why.PASSED_OVER, Why.ATTEST_IS_DUE) for note in notes):
        return [note for note in notes if note.kind is not Why.NOT_READY_FOR_REVIEW]
    return notes


def decide_without_evidence(state: State, left_out: Reason, refusal: Reason | None) -> Decision:
    """`refusal` is why a defer that is in force must not be."""
    notice = defer_notice(state)
    if refusal:
        return Decision(Outcome.BLOCKED, (*notice, Why.DEFER_VOID(why=refusal)))
    is_routine = left_out.kind in (Why.NOT_AFFECTED, Why.OUTSIDE_EVIDENCE_BRANCHES)
    excuse = [] if is_routine else [Why.EVIDENCE_NOT_RUN(why=left_out)]
    return Decision(Outcome.NOT_RUN, (*excuse, *notice))
