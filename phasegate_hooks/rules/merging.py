"""Making one valid state out of two, or out of a history that lost entries."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import reduce

from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.state import Defer, Entry, State, parse_time
from phasegate_hooks.rules.entries import (
    Action,
    action_of,
    common_output,
    last_target,
    new_entries,
    reason_for,
    redacted,
)
from phasegate_hooks.rules.history import Claim, changes_recorded, unrecorded_gains
from phasegate_hooks.rules.transitions import defer_cleared, rolled_back
from phasegate_hooks.rules.verdict import defer_is_current

_BEGINNING = datetime.min.replace(tzinfo=UTC)


def merged(flow: Flow, ours: State, theirs: State, now: str) -> State:
    """Every entry of both sides. The merge base is left out: a squash makes it misleading."""
    return _closed(flow, _combined(flow, ours, theirs), [ours, theirs], now)


def rebuilt(flow: Flow, past: Sequence[State], now: str, current: State | None = None) -> State:
    """All that the `past` states, newest first, and the `current` one have recorded."""
    states = map(_as_recorded, [current, *past] if current else past)
    whole = reduce(lambda newer, older: _absorbed(flow, newer, older), states)
    if not defer_is_current(flow, whole):
        whole = whole._replace(defer=None)
    return _closed(flow, whole, past[:1], now)


def restored(flow: Flow, current: State | None, past: Sequence[State], now: str) -> State:
    """Bring back what `current` lost of the `past` states, and put its step back on record."""
    state = rebuilt(flow, past, now, current)
    wanted = current.declared if current else flow.ids[0]
    if 0 <= flow.position(wanted) < flow.position(state.declared):
        return rolled_back(state, wanted, f"the move to {state.declared} was reverted", now)
    if current and not current.defer:
        return defer_cleared(state, "the defer was reverted", now)
    return state


def _as_recorded(state: State) -> State:
    return state._replace(declared=last_target(state))


def _absorbed(flow: Flow, newer: State, older: State) -> State:
    """A state that already holds all of an older one stands as it is, in its own order."""
    if new_entries(older.history, newer.history):
        return _combined(flow, newer, older)
    return newer._replace(history=_union(newer.history, older.history))


def _combined(flow: Flow, ours: State, theirs: State) -> State:
    ours, theirs = _as_recorded(ours), _as_recorded(theirs)
    declared = _merged_phase(flow, ours, theirs)
    defers = [
        side.defer
        for side, other in ((ours, theirs), (theirs, ours))
        if side.defer and side.declared == declared and _defer_survives(flow, side, other)
    ]
    defer = max(defers, key=_moment, default=None)
    return State(declared, _by_time(_union(ours.history, theirs.history)), defer)


def _merged_phase(flow: Flow, ours: State, theirs: State) -> str:
    rolled, moved = [], []
    for side, other in ((ours, theirs), (theirs, ours)):
        actions = {action_of(entry, flow) for entry in new_entries(side.history, other.history)}
        if Action.ROLLBACK in actions:
            rolled.append(side.declared)
        if actions - {Action.MERGE}:
            moved.append(side.declared)
    if moved and not rolled:
        return max(moved, key=flow.position)
    return min(rolled or [ours.declared, theirs.declared], key=flow.position)


def _defer_survives(flow: Flow, side: State, other: State) -> bool:
    """It does not if the other side knew of it and has ended it since."""
    was_ended = other.defer != side.defer and any(e.defer == side.defer for e in other.history)
    return defer_is_current(flow, side) and not was_ended


def _closed(flow: Flow, state: State, parents: Sequence[State], now: str) -> State:
    """Make the state follow from each parent under rule 2, with a `merge:` entry if it must."""
    befores = [Claim(flow, _as_recorded(parent)) for parent in parents]
    while any(unrecorded_gains(b, Claim(flow, state)) for b in befores):
        # Criss-cross merges can favour a phase that no new entry leads to. Claim less.
        state = State(flow.ids[flow.position(state.declared) - 1], state.history)
    is_whole = (
        state.declared == last_target(state)
        and (state.defer is None or defer_is_current(flow, state))
        and not any(any(changes_recorded(before, Claim(flow, state))) for before in befores)
    )
    return state if is_whole else _with_merge(state, now)


def _with_merge(state: State, now: str) -> State:
    reason = reason_for(Action.MERGE, f"two histories were joined at {state.declared}")
    entry = Entry(state.declared, state.declared, now, (), state.defer, reason)
    return state._replace(history=(*state.history, entry))


def _union(ours: tuple[Entry, ...], theirs: tuple[Entry, ...]) -> tuple[Entry, ...]:
    """Output that either side has redacted stays redacted."""
    if ours[: len(theirs)] == theirs:
        return ours
    copies = {redacted(entry): entry for entry in theirs}
    shared = (common_output(entry, copies.get(redacted(entry), entry)) for entry in ours)
    return (*shared, *new_entries(theirs, ours))


def _by_time(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
    return tuple(sorted(entries, key=_moment))


def _moment(item: Entry | Defer) -> datetime:
    return parse_time(item.at) or _BEGINNING
