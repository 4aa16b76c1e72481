"""Declaring another phase: forward on evidence, or back with a reason."""

from typing import NamedTuple

from phasegate_hooks.actions.recording import Recorded, Recorder, Transition, evaluation_after
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.results import Blocker, Evaluation
from phasegate_hooks.contract.state import State, now
from phasegate_hooks.evidence.redaction import for_the_record
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.project.lineage import version_at
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules import transitions
from phasegate_hooks.rules.evaluation import unproven
from phasegate_hooks.rules.history import declared_is_recorded, starting_position


class Request(NamedTuple):
    to: str | None = None
    reason: str | None = None
    through: bool = False
    dry_run: bool = False
    commit: bool = True
    always_evaluate: bool = False
    """Give an evaluation even where the decision needs none."""


class Advance(NamedTuple):
    to: str
    transition: Transition
    ok: bool = True
    error: RefusalError | None = None
    blockers: tuple[Blocker, ...] = ()


def advance(workspace: Workspace, root: str, request: Request, options: Options) -> Advance:
    recorder = Recorder(workspace, root)
    reason = '--reason "..."' if request.reason else ""
    command = transitions.advance_command(request.to or "", reason)
    project = recorder.ground(commit=request.commit, command=command)
    move = _Move(workspace, recorder, project, request, options)
    try:
        result = move.make()
    except RefusalError as error:
        if error.code is not Code.INVALID_TRANSITION:
            raise
        result = Advance(move.to, Transition(project, project.state), ok=False, error=error)
    if request.always_evaluate and not result.transition.evaluation:
        evaluation = evaluation_after(workspace, project, options)
        return result._replace(transition=result.transition._replace(evaluation=evaluation))
    return result


class _Move:
    def __init__(
        self,
        workspace: Workspace,
        recorder: Recorder,
        project: Project,
        request: Request,
        options: Options,
    ) -> None:
        self._workspace = workspace
        self._recorder = recorder
        self._project = project
        self._request = request
        self._options = options
        self._flow: Flow = project.flow or project.well_formed_flow()
        self.to = request.to or transitions.default_target(self._flow, project.state)

    def make(self) -> Advance:
        project, flow, state = self._project, self._flow, self._project.state
        if state and self.to == state.declared and self.to in flow.ids:
            return Advance(self.to, Transition(project, state))
        is_renamed = bool(state and state.declared not in flow.ids)
        start = self._place_of_renamed() if is_renamed else flow.position(state and state.declared)
        if state and 0 <= flow.position(self.to) < start:
            state = transitions.rolled_back(state, self.to, self._request.reason, now())
            recorded = Recorded(state.history[-1], None)
            if not self._request.dry_run:
                recorded = self._recorder.record(project, state)
            return Advance(self.to, Transition(project, self._shown(state), [recorded]))
        if is_renamed:
            # The new id takes the old one's place, so it is the first step, and needs evidence.
            project, start = project.without_state(), start - 1
        elif state and (faults := project.locate(STATE, declared_is_recorded(state))):
            raise project.refusal(faults)
        steps = transitions.forward_steps(flow, start, self.to, through=self._request.through)
        return self._forward(project, steps)

    def _forward(self, judged: Project, steps: list[str]) -> Advance:
        project, flow, state = self._project, self._flow, self._project.state
        fresh = [prefix for step in steps for prefix in flow.phase(step).checks]
        options = self._options._replace(fresh=fresh)
        evaluation = self._workspace.evaluate(judged, flow.through(self.to), options)
        if evaluation.blockers:
            refused = Transition(project, state, evaluation=evaluation)
            return Advance(
                self.to, refused, False, self._earlier_failure(evaluation), evaluation.blockers
            )
        recorded = []
        for proof in evaluation.evidence[-len(steps) :]:
            results = [for_the_record(run.result, project.scope) for run in proof.runs]
            state = transitions.advanced(
                state, proof.phase.id, results, self._request.reason, now()
            )
            if self._request.dry_run:
                recorded.append(Recorded(state.history[-1], None))
            else:
                recorded.append(self._recorder.record(project, state, proof))
        if not self._request.dry_run:
            evaluation = evaluation._replace(declared=self.to, gap=0, defer=None)
        return Advance(self.to, Transition(project, self._shown(state), recorded, evaluation))

    def _shown(self, state: State | None) -> State | None:
        return self._project.state if self._request.dry_run else state

    def _earlier_failure(self, evaluation: Evaluation) -> RefusalError | None:
        if (failing := evaluation.next) == self.to:
            return None
        again = " any more" if unproven(self._flow, evaluation) else ""
        message = f"{failing}, which comes before {self.to}, does not pass{again}"
        return RefusalError(Code.INVALID_TRANSITION, message)

    def _place_of_renamed(self) -> int:
        project, request, head = self._project, self._request, self._recorder.head
        if request.commit or not request.to or not (request.reason or "").strip():
            raise project.refusal(project.problems)
        before = version_at(self._workspace, head, project.root) if head else None
        if before and project.state and project.state.declared in before.flow.ids:
            return starting_position(before._replace(state=project.state), self._flow)
        return self._flow.position(self.to)
