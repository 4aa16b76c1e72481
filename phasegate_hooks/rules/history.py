"""Rules 1 and 2: history is kept, and every change is recorded."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.contract.errors import Code, Pointer, Problem
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.state import Entry, State, Status
from phasegate_hooks.rules.entries import (
    Action,
    action_of,
    common_output,
    last_target,
    new_entries,
    redacted,
    stated_reason,
)


class Claim(NamedTuple):
    """A started project at one point of its history."""

    flow: Flow
    state: State


def history_kept(before: State, after: State | None) -> Iterator[Problem]:
    if after is None:
        yield _problem((), Why.STATE_DELETED())
    elif lost := _lost(before.history, after.history):
        yield _problem(("history",), Why.ENTRIES_LOST(entries=tuple(lost)))


def declared_is_recorded(state: State) -> Iterator[Problem]:
    """The half of rule 2 that needs no parent."""
    if state.declared != (last := last_target(state)):
        yield _problem(("declared",), Why.DECLARED_BY_HAND(declared=state.declared, last=last))


def gains_are_proven(claim: Claim) -> Iterator[Problem]:
    """No claimed phase rests on a forward entry whose own snapshot says that it did not pass.

    An entry cannot be taken out, so a later step back beyond it withdraws it. Nothing lies before
    the first phase, and there a step back to it, or a defer at it, does the same.
    """
    flow, state = claim
    for n, entry in enumerate(state.history):
        for m, result in enumerate(entry.evidence):
            if (result.status is not Status.PASS or result.exit_code) and _stands(claim, n):
                position = flow.position(entry.to)
                is_only = state.declared == flow.ids[0]
                why = Why.FIRST_ENTRY_REFUTED if is_only else Why.ENTRY_REFUTED
                reason = why(entries=(entry,), result=result, back=flow.ids[max(0, position - 1)])
                yield _problem(("history", n, "evidenceSnapshot", m), reason)
                break


def changes_recorded(before: Claim, after: Claim) -> Iterator[Problem]:
    state = after.state
    new = new_entries(state.history, before.state.history)
    if state.defer != before.state.defer and not new:
        yield _problem(("defer",), Why.DEFER_BY_HAND())
    if state != before.state and state.declared != last_target(state):
        yield from declared_is_recorded(state)
    elif reason := _unrecorded_move(before, after, new):
        yield _problem(("declared",), reason)


def starting_position(before: Claim, flow: Flow) -> int:
    """Where the earlier phase stands in today's flow. A renamed one keeps its place."""
    if before.state.declared in flow.ids:
        return flow.position(before.state.declared)
    old = before.flow.through(before.state.declared)
    survivor = next((phase.id for phase in reversed(old) if phase.id in flow.ids), None)
    distance = len(old) - 1 - before.flow.position(survivor)
    return min(flow.position(survivor) + distance, len(flow.phases) - 1)


def unrecorded_gains(before: Claim, after: Claim) -> list[str]:
    """The phases gained that have no new forward entry."""
    flow, state = after
    gained = flow.through(state.declared)[starting_position(before, flow) + 1 :]
    new = new_entries(state.history, before.state.history)
    recorded = {entry.to for entry in new if action_of(entry, flow) is Action.ADVANCE}
    return [phase.id for phase in gained if phase.id not in recorded]


def moved_forward(before: Claim, after: Claim) -> bool:
    """Does `after` claim anything anew, by an entry or by hand?"""
    flow, state = after
    if flow.position(state.declared) > starting_position(before, flow):
        return True
    return any(
        entry.to == state.declared and action_of(entry, flow) is Action.ADVANCE
        for entry in new_entries(state.history, before.state.history)
    )


def _stands(claim: Claim, n: int) -> bool:
    flow, state = claim
    entry, later = state.history[n], state.history[n + 1 :]
    position = flow.position(entry.to)
    is_claimed = 0 <= position <= flow.position(state.declared)
    return (is_claimed and action_of(entry, flow) is Action.ADVANCE) and not any(
        action_of(other, flow) in (Action.ROLLBACK, Action.DEFER)
        and flow.position(other.to) < max(1, position)
        for other in later
    )


def _unrecorded_move(before: Claim, after: Claim, new: list[Entry]) -> Reason | None:
    flow, state = after
    start, end = before.state.declared, state.declared
    # Going back to the recorded phase only undoes an edit by hand.
    if end in (start, last_target(before.state)) or end not in flow.ids:
        return None
    if not state.history:
        return None if end == flow.ids[0] else Why.MOVE_WITHOUT_ENTRY(start=start, end=end)
    if gains := unrecorded_gains(before, after):
        return Why.PHASES_WITHOUT_ENTRY(start=start, phases=tuple(gains))
    if flow.position(end) < starting_position(before, flow) and not any(
        action_of(entry, flow) in (Action.ROLLBACK, Action.MERGE) and stated_reason(entry, flow)
        for entry in new
    ):
        return Why.ROLLBACK_WITHOUT_REASON(start=start, end=end)
    return None


def _lost(before: tuple[Entry, ...], after: tuple[Entry, ...]) -> list[Entry]:
    if after[: len(before)] == before:
        return []
    copies: dict[Entry, list[Entry]] = {}
    for entry in after:
        copies.setdefault(redacted(entry), []).append(entry)
    lost = []
    for entry in before:
        candidates = copies.get(redacted(entry), [])
        kept = next((copy for copy in candidates if common_output(entry, copy) == copy), None)
        if kept:
            candidates.remove(kept)
        else:
            lost.append(entry)
    return lost


def _problem(pointer: Pointer, reason: Reason) -> Problem:
    return Problem(pointer, reason, Code.INVALID_TRANSITION)
