"""Rules 1 and 2: history is kept, and every change is recorded."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.contract.errors import Code, Fault, Pointer
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.state import Entry, State
from phasegate_hooks.contract.text import counted, some_of
from phasegate_hooks.rules.entries import (
    Action,
    action_of,
    common_output,
    describe,
    new_entries,
    recorded_phase,
    redacted,
    stated_reason,
)


class Version(NamedTuple):
    """A started project at one point of its history."""

    flow: Flow
    state: State


def history_kept(before: State, after: State | None) -> Iterator[Fault]:
    if after is None:
        yield _fault((), "history is kept: the state file was deleted; run `phasegate resolve`")
    elif lost := _lost(before.history, after.history):
        count = counted(len(lost), "entry was", "entries were")
        yield _fault(
            ("history",),
            f"history is kept: {count} removed or altered ({some_of([*map(describe, lost)])}); "
            "run `phasegate resolve` to restore what is missing",
        )


def declared_is_recorded(state: State) -> Iterator[Fault]:
    """The half of rule 2 that needs no parent."""
    if state.declared != (recorded := recorded_phase(state)):
        yield _fault(
            ("declared",),
            f'every change is recorded: "declared" is {state.declared}, but the last entry goes to '
            f"{recorded}; run `phasegate resolve`, then move with `phasegate advance`",
        )


def changes_recorded(before: Version, after: Version) -> Iterator[Fault]:
    state = after.state
    new = new_entries(state.history, before.state.history)
    if state.defer != before.state.defer and not new:
        message = '"defer" changed without a new entry; undo that, and use `phasegate defer`'
        yield _fault(("defer",), f"every change is recorded: {message}")
    if state != before.state and state.declared != recorded_phase(state):
        yield from declared_is_recorded(state)
    elif cause := _unrecorded_move(before, after, new):
        yield _fault(("declared",), f"every change is recorded: {cause}")


def starting_position(before: Version, flow: Flow) -> int:
    """Where the earlier phase stands in today's flow. A renamed one keeps its place."""
    if before.state.declared in flow.ids:
        return flow.position(before.state.declared)
    old = before.flow.through(before.state.declared)
    survivor = next((phase.id for phase in reversed(old) if phase.id in flow.ids), None)
    distance = len(old) - 1 - before.flow.position(survivor)
    return min(flow.position(survivor) + distance, len(flow.phases) - 1)


def unrecorded_gains(before: Version, after: Version) -> list[str]:
    """The phases gained that have no new forward entry."""
    flow, state = after
    gained = flow.through(state.declared)[starting_position(before, flow) + 1 :]
    new = new_entries(state.history, before.state.history)
    recorded = {entry.to for entry in new if action_of(entry, flow) is Action.ADVANCE}
    return [phase.id for phase in gained if phase.id not in recorded]


def moved_forward(before: Version, after: Version) -> bool:
    """Does `after` claim anything anew, by an entry or by hand?"""
    flow, state = after
    if flow.position(state.declared) > starting_position(before, flow):
        return True
    return any(
        entry.to == state.declared and action_of(entry, flow) is Action.ADVANCE
        for entry in new_entries(state.history, before.state.history)
    )


def _unrecorded_move(before: Version, after: Version, new: list[Entry]) -> str | None:
    flow, state = after
    start, end = before.state.declared, state.declared
    # Going back to the recorded phase only undoes an edit by hand.
    if end in (start, recorded_phase(before.state)) or end not in flow.ids:
        return None
    undo = f"put {start} back, and use `phasegate advance`"
    if not state.history:
        return None if end == flow.ids[0] else f"{start} became {end} without an entry; {undo}"
    if gains := unrecorded_gains(before, after):
        return f"no new forward entry leads to {some_of(gains)}; {undo} for each phase"
    if flow.position(end) < starting_position(before, flow) and not any(
        action_of(entry, flow) in (Action.ROLLBACK, Action.MERGE) and stated_reason(entry, flow)
        for entry in new
    ):
        command = f'phasegate advance {shlex.quote(end)} --reason "..."'
        return f"the step back from {start} to {end} has no reason; undo it, and use `{command}`"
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


def _fault(pointer: Pointer, message: str) -> Fault:
    return Fault(pointer, message, Code.INVALID_TRANSITION)
