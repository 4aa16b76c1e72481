"""Rule 3: goalposts move in the open."""

import json
from collections.abc import Iterator, Sequence

from phasegate_hooks.contract.errors import Code, Fault
from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.text import some_of
from phasegate_hooks.rules.history import Version


def reached(version: Version) -> tuple[Phase, ...]:
    """The flow up to the furthest phase that was ever declared."""
    flow, state = version
    visited = {state.declared}.union(*((entry.origin, entry.to) for entry in state.history))
    return flow.phases[: max(map(flow.position, visited)) + 1]


def goalposts_kept(before: Version, flow: Flow, phases_file: str, now: str) -> Iterator[Fault]:
    """Only what the parent had reached counts: a phase is free to change until then."""
    explained = {note for note in flow.supersedes if note.reason != "..."}
    if flow == before.flow or explained - set(before.flow.supersedes):
        return
    old = reached(before)
    furthest = next((phase.id for phase in reversed(old) if phase.id in flow.ids), None)
    # A renamed last phase leaves no id to measure by, so its criteria are sought in all of them.
    kept = _criteria(flow.through(furthest) if old and furthest == old[-1].id else flow.phases)
    if removed := [criterion for criterion in _criteria(old) if criterion not in kept]:
        where = " under supersedes" if flow.supersedes else ""
        lines = [
            f"goalposts move in the open: {some_of(removed)} left the phases that were reached; "
            f"restore that, or fill in the reason in these lines{where}:",
            *([] if flow.supersedes else ["supersedes:"]),
            f"  - source: {json.dumps(', '.join(removed), ensure_ascii=False)}",
            f"    replacedBy: {json.dumps(phases_file, ensure_ascii=False)}",
            '    reason: "..."',
            f'    at: "{now}"',
        ]
        yield Fault(("phases",), "\n".join(lines), Code.PHASES_INVALID)


def _criteria(phases: Sequence[Phase]) -> list[str]:
    return [
        criterion
        for phase in phases
        for criterion in (
            f"phase {phase.id}",
            *(f"check {prefix}" for prefix in phase.checks),
            *(f"artifact {path}" for path in phase.artifacts),
        )
    ]
