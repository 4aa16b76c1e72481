"""Rule 3: goalposts move in the open."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from phasegate_hooks.contract.errors import Code, Problem
from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.rules.history import Claim


class Criterion(NamedTuple):
    kind: Literal["phase", "check", "artifact"]
    name: str


def reached(claim: Claim) -> tuple[Phase, ...]:
    """The flow up to the furthest phase that was ever declared."""
    flow, state = claim
    visited = {state.declared}.union(*((entry.origin, entry.to) for entry in state.history))
    return flow.phases[: max(map(flow.position, visited)) + 1]


def goalposts_kept(before: Claim, flow: Flow, phases_file: str) -> Iterator[Problem]:
    """Only what the parent had reached counts: a phase is free to change until then."""
    explained = {note for note in flow.supersedes if note.reason != "..."}
    if flow == before.flow or explained - set(before.flow.supersedes):
        return
    old = reached(before)
    furthest = next((phase.id for phase in reversed(old) if phase.id in flow.ids), None)
    # A renamed last phase leaves no id to measure by, so its criteria are sought in all of them.
    kept = _criteria(flow.through(furthest) if old and furthest == old[-1].id else flow.phases)
    if removed := [criterion for criterion in _criteria(old) if criterion not in kept]:
        reason = Why.CRITERIA_DROPPED(
            criteria=tuple(removed), file=phases_file, has_list=bool(flow.supersedes)
        )
        yield Problem(("phases",), reason, Code.PHASES_INVALID)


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
