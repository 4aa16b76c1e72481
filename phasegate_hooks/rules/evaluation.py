"""How far the evidence reaches."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import Blocker, Evaluation, PhaseEvidence
from phasegate_hooks.contract.state import State, Status

_STATUSES = {0: Status.PASS, 1: Status.FAIL, 2: Status.SKIP}


def status_of(exit_code: int) -> Status:
    return _STATUSES.get(exit_code, Status.ERROR)


def evaluate(
    flow: Flow, state: State | None, evidence: Sequence[PhaseEvidence], now: str
) -> Evaluation:
    """`evidence` is for the first phases of the flow. The first that has a blocker ends it."""
    passing = [*takewhile(lambda found: found.passed, evidence)]
    evidence = evidence[: len(passing) + 1]
    evidenced = passing[-1].phase.id if passing else None
    following = flow.after(evidenced)
    gap = flow.position(state.declared) - flow.position(evidenced) if state and evidenced else 0
    return Evaluation(
        declared=state.declared if state else None,
        evidenced=evidenced,
        gap=max(0, gap),
        next=following.id if following else None,
        blockers=tuple(blockers_in(evidence[-1])) if evidence else (),
        defer=state.defer if state else None,
        checked_at=now,
        evidence=tuple(evidence),
    )


def unproven(flow: Flow, evaluation: Evaluation) -> tuple[Phase, ...]:
    """The claimed phases without evidence. Unlike `gap`, this holds when nothing is evidenced."""
    return flow.through(evaluation.declared)[flow.position(evaluation.evidenced) + 1 :]


def blockers_in(evidence: PhaseEvidence) -> Iterator[Blocker]:
    phase = evidence.phase
    if not phase.checks and not phase.artifacts:
        yield Blocker(phase.id, "check", "", Code.CHECK_FAILED, Why.EMPTY_EXIT(phase=phase.id))
    yield from _not_passing(evidence, excused=False)


def excused_in(evidence: PhaseEvidence) -> Iterator[Blocker]:
    """What would block on a stricter occasion."""
    return _not_passing(evidence, excused=True)


def _not_passing(evidence: PhaseEvidence, *, excused: bool) -> Iterator[Blocker]:
    phase = evidence.phase.id
    for run in evidence.runs:
        if not run.passed and run.is_excused == excused:
            code = Code.CHECK_TIMEOUT if run.result.status is Status.TIMEOUT else Code.CHECK_FAILED
            reason = run.objection or Why.CHECK_FAILED(script=run.script, result=run.result)
            if run.absence:
                reason = Why.UNAVAILABLE(what=run.script, absence=run.absence)
            yield Blocker(phase, "check", run.result.check, code, reason)
    for artifact in evidence.artifacts:
        if artifact.problem and artifact.is_excused == excused:
            yield Blocker(phase, "artifact", artifact.path, Code.ARTIFACT_MISSING, artifact.problem)
