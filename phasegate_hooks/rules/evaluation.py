"""How far the evidence reaches."""

from collections.abc import Callable, Iterator, Sequence

from phasegate_hooks.contract.errors import Code
from phasegate_hooks.contract.flow import Flow, Phase
from phasegate_hooks.contract.results import Blocker, CheckRun, Evaluation, PhaseEvidence
from phasegate_hooks.contract.state import NO_EXIT_CODE, CheckResult, State, Status
from phasegate_hooks.contract.text import one_line, shortened, without_colour

_STATUSES = {0: Status.PASS, 1: Status.FAIL, 2: Status.SKIP}


def status_of(exit_code: int) -> Status:
    return _STATUSES.get(exit_code, Status.ERROR)


def evaluate(
    flow: Flow,
    state: State | None,
    phases: Sequence[Phase],
    examine: Callable[[Phase], PhaseEvidence],
    now: str,
) -> Evaluation:
    """Examine `phases`, which start the flow, up to the first that has a blocker."""
    evidence: list[PhaseEvidence] = []
    evidenced = None
    blockers: tuple[Blocker, ...] = ()
    for phase in phases:
        evidence.append(examine(phase))
        if blockers := tuple(blockers_in(evidence[-1])):
            break
        evidenced = phase.id
    following = flow.after(evidenced)
    gap = flow.position(state.declared) - flow.position(evidenced) if state and evidenced else 0
    return Evaluation(
        declared=state.declared if state else None,
        evidenced=evidenced,
        gap=max(0, gap),
        next=following.id if following else None,
        blockers=blockers,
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
        message = f"{phase.id} has no check and no artifact, so nothing can prove it; give it one"
        yield Blocker(phase.id, "check", "", Code.CHECK_FAILED, message)
    for run in evidence.runs:
        if not run.passed:
            timed_out = run.result.status is Status.TIMEOUT
            code = Code.CHECK_TIMEOUT if timed_out else Code.CHECK_FAILED
            yield Blocker(phase.id, "check", run.result.check, code, _failure(run))
    for artifact in evidence.artifacts:
        if artifact.fault:
            message = f"{artifact.path} {artifact.fault}"
            yield Blocker(phase.id, "artifact", artifact.path, Code.ARTIFACT_MISSING, message)


def ending(result: CheckResult) -> str:
    """How a check ended, in a few words."""
    if result.status is Status.TIMEOUT:
        return "timed out"
    if result.status is Status.SKIP:
        return f"exit {result.exit_code}: a skip is not a pass"
    return "no exit code" if result.exit_code == NO_EXIT_CODE else f"exit {result.exit_code}"


def last_words(result: CheckResult) -> str:
    return shortened(one_line(without_colour(result.output).strip().rpartition("\n")[2]), 300)


def _failure(run: CheckRun) -> str:
    words = last_words(run.result)
    return f"{run.script} did not pass ({ending(run.result)})" + (f": {words}" if words else "")
