"""Rule 3: goalposts move in the open."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from phasegate_hooks.contract.builtins import Builtins
from phasegate_hooks.contract.errors import Code, Problem
from phasegate_hooks.contract.flow import Flow, Phase, Supersession
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.parsing.amendments import Values, named_values
from phasegate_hooks.rules.bars import BarChange, loosens
from phasegate_hooks.rules.history import Claim

REQUIRED = "required"
"""The old value under which an entry names a criterion that was dropped."""


class Criterion(NamedTuple):
    kind: Literal["phase", "check", "artifact"]
    name: str

    @property
    def key(self) -> str:
        return f"{self.kind} {self.name}"


def reached(claim: Claim) -> tuple[Phase, ...]:
    """The flow up to the furthest phase that was ever declared."""
    flow, state = claim
    visited = {
        state.declared,
        *map(attrgetter("origin"), state.history),
        *map(attrgetter("to"), state.history),
    }
    return flow.phases[: max(map(flow.position, visited)) + 1]


def goalposts_kept(before: Claim, flow: Flow, phases_file: str) -> Iterator[Problem]:
    if removed := dropped(before, flow):
        reason = Why.CRITERIA_DROPPED(
            criteria=tuple(removed), file=phases_file, has_list=bool(flow.supersedes)
        )
        yield Problem(("phases",), reason, Code.PHASES_INVALID)


def dropped(before: Claim, flow: Flow) -> list[Criterion]:
    """Without a reason. Only what the parent had reached counts: until then a phase is free.

    What moves to a later phase is dropped from those in between, to which one can step back.
    """
    if flow == before.flow:
        return []
    old = reached(before)
    # A renamed phase leaves no id to measure by, so its criteria are sought in all that follow.
    pairs = (
        (old[: n + 1], flow.through(phase.id) if phase.id in flow.ids else flow.phases)
        for n, phase in enumerate(old)
    )
    lost = (it for then, now in pairs for it in _criteria(then) if it not in _criteria(now))
    removed = [*dict.fromkeys(lost)]
    for note in new_notes(before.flow, flow) if removed else ():
        named = named_values(note)
        removed = [it for it in removed if named and it.key not in named[0]]
    return removed


def new_notes(before: Flow, after: Flow) -> list[Supersession]:
    return _unmatched(after, before)


def lost_notes(
    before: Flow, after: Flow, moves: Sequence[BarChange], bars: Builtins
) -> list[Supersession]:
    """An entry may go together with all that it spoke for, as in a revert."""
    restored = {change.key: change.new for change in moves}
    restored |= {it.key: REQUIRED for it in _criteria(after.phases)}

    def is_undone(note: Supersession) -> bool:
        old = named[0] if (named := named_values(note)) else {}
        return bool(old) and all(
            key in restored and not loosens(key, value, restored[key], bars)
            for key, value in old.items()
        )

    return [note for note in _unmatched(before, after) if not is_undone(note)]


def _unmatched(flow: Flow, other: Flow) -> list[Supersession]:
    """An entry is known by its time and the values that it names, so its words can be mended."""
    if flow.supersedes == other.supersedes:
        return []
    ours, theirs = ([it for it in side.supersedes if it.reason != "..."] for side in (flow, other))
    edited = [(it.at, named_values(it)) for it in theirs if it not in ours]
    unmatched = []
    for note in (it for it in ours if it not in theirs):
        if (identity := (note.at, named_values(note))) in edited:
            edited.remove(identity)
        else:
            unmatched.append(note)
    return unmatched


def is_explained(change: BarChange, moves: Sequence[tuple[Values, Values]], bars: Builtins) -> bool:
    """Do the moves on record start no lower than the change does, and end no higher?

    So they hold through a squash, and do not speak for a tightening that they never saw.
    """
    key = change.key
    named = [(old[key], new[key]) for old, new in moves if key in old]
    starts = any(not loosens(key, change.old, old, bars) for old, _ in named)
    return starts and any(not loosens(key, new, change.new, bars) for _, new in named)


def _criteria(phases: Sequence[Phase]) -> list[Criterion]:
    return [
        criterion
        for phase in phases
        for criterion in (
            Criterion("phase", phase.id),
            *(Criterion("check", prefix) for prefix in phase.checks),
            *(Criterion("artifact", path) for path in phase.artifacts),
        )
    ]
