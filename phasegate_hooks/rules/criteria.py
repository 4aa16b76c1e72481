"""Rule 3: goalposts move in the open."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from phasegate_hooks.contract.amendments import Values, named_values
from phasegate_hooks.contract.builtins import Builtins
from phasegate_hooks.contract.errors import Code, Problem
from phasegate_hooks.contract.flow import Flow, Phase, Supersession
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.rules.bars import BarChange, loosens
from phasegate_hooks.rules.history import Claim


class Criterion(NamedTuple):
    kind: Literal["phase", "check", "artifact"]
    name: str

    @property
    def key(self) -> str:
        return f"{self.kind} {self.name}"


def reached(claim: Claim) -> tuple[Phase, ...]:
    """The flow up to the furthest phase that was ever declared."""
    flow, state = claim
    visited = {state.declared}.union(*((entry.origin, entry.to) for entry in state.history))
    return flow.phases[: max(map(flow.position, visited)) + 1]


def goalposts_kept(before: Claim, flow: Flow, phases_file: str) -> Iterator[Problem]:
    if removed := dropped(before, flow):
        reason = Why.CRITERIA_DROPPED(
            criteria=tuple(removed), file=phases_file, has_list=bool(flow.supersedes)
        )
        yield Problem(("phases",), reason, Code.PHASES_INVALID)


def dropped(before: Claim, flow: Flow) -> list[Criterion]:
    """Without a reason. Only what the parent had reached counts: until then a phase is free."""
    if flow == before.flow:
        return []
    old = reached(before)
    furthest = next((phase.id for phase in reversed(old) if phase.id in flow.ids), None)
    # A renamed last phase leaves no id to measure by, so its criteria are sought in all of them.
    kept = _criteria(flow.through(furthest) if old and furthest == old[-1].id else flow.phases)
    removed = [criterion for criterion in _criteria(old) if criterion not in kept]
    for note in new_notes(before.flow, flow) if removed else ():
        named = named_values(note)
        removed = [it for it in removed if named and it.key not in named[0]]
    return removed


def new_notes(before: Flow, after: Flow) -> list[Supersession]:
    return [it for it in after.supersedes if it.reason != "..." and it not in before.supersedes]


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
