"""What history entries mean, and which of them two histories share."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.state import Entry, State

DEFAULT_REASON = "forward"


class Action(StrEnum):
    ADVANCE = "advance"
    ROLLBACK = "rollback"
    DEFER = "defer"
    DEFER_CLEAR = "defer-clear"
    MERGE = "merge"


PREFIXES = {
    Action.ROLLBACK: "rollback:",
    Action.DEFER: "defer set:",
    Action.DEFER_CLEAR: "defer clear:",
    Action.MERGE: "merge:",
}


def reason_for(action: Action, text: str) -> str:
    return f"{PREFIXES[action]} {text}"


def action_of(entry: Entry, flow: Flow) -> Action:
    """`from` and `to` decide. The reason is free text, so its prefix only settles what is left."""

    def says(action: Action) -> bool:
        return entry.reason is not None and entry.reason.startswith(PREFIXES[action])

    if entry.origin is None:
        return Action.ADVANCE
    if entry.origin == entry.to:
        return next(filter(says, (Action.DEFER_CLEAR, Action.MERGE)), Action.DEFER)
    start, end = flow.position(entry.origin), flow.position(entry.to)
    goes_back = end < start if min(start, end) >= 0 else says(Action.ROLLBACK)
    return Action.ROLLBACK if goes_back else Action.ADVANCE


def stated_reason(entry: Entry, flow: Flow) -> str:
    """The person's own words, if there are any."""
    if entry.reason in (None, DEFAULT_REASON):
        return ""
    return str(entry.reason).removeprefix(PREFIXES.get(action_of(entry, flow), "")).strip()


def redacted(entry: Entry) -> Entry:
    """The entry without its output, which is all that identifies it."""
    results = tuple(result._replace(stdout="", stderr="") for result in entry.evidence)
    return entry._replace(evidence=results)


def common_output(one: Entry, other: Entry) -> Entry:
    """One entry in two copies: a stream stays only where both have it alike."""
    results = tuple(
        mine._replace(
            stdout=mine.stdout if mine.stdout == theirs.stdout else "",
            stderr=mine.stderr if mine.stderr == theirs.stderr else "",
        )
        for mine, theirs in zip(one.evidence, other.evidence, strict=True)
    )
    return one._replace(evidence=results)


def new_entries(history: Sequence[Entry], known: Sequence[Entry]) -> list[Entry]:
    """The entries of `history` that `known` lacks, whatever their order and their output."""
    if history[: len(known)] == known:
        return list(history[len(known) :])
    unmatched = Counter(map(redacted, known))
    new = []
    for entry in history:
        identity = redacted(entry)
        unmatched[identity] -= 1
        if unmatched[identity] < 0:
            new.append(entry)
    return new


def last_target(state: State) -> str:
    """Where the history says that the project is, even if `declared` was edited by hand."""
    return state.history[-1].to if state.history else state.declared
