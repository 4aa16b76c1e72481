"""Declaring another phase: forward on evidence, or back with a reason."""

from collections.abc import Sequence
from typing import NamedTuple

from phasegate_hooks.actions.attesting_results import AttestedResults
from phasegate_hooks.actions.partial_commit import Files
from phasegate_hooks.actions.signing import Signer
from phasegate_hooks.actions.transition import StateWriter, Transition, Written, evaluation_after
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Blocker, Draft, Evaluation
from phasegate_hooks.contract.state import State, now
from phasegate_hooks.project.gate import evaluate_files, needs_staging, publishable
from phasegate_hooks.project.history import claim_at
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import record_problems, refusal, well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules import transitions
from phasegate_hooks.rules.evaluation import unproven
from phasegate_hooks.rules.history import starting_position
from phasegate_hooks.rules.occasion import Change, Occasion, Options


class Move(NamedTuple):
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
    needs_staging: bool = False
    remarks: Sequence[Draft | Reason] = ()
    """What was attested on the way, or why it was not."""


def advance(workspace: Workspace, root: str, move: Move, options: Options) -> Advance:
    writer = StateWriter(workspace, root)
    instead = Why.COULD_STAGE_ADVANCE(to=move.to or "", has_reason=bool(move.reason))
    project = writer.starting_point(commit=move.commit, instead=instead)
    mover = _Mover(workspace, writer, project, move, options)
    try:
        result = mover.make()
    except RefusalError as error:
        if error.code is not Code.INVALID_TRANSITION:
            raise
        error.location = project.location
        result = Advance(mover.to, Transition(project, project.state), ok=False, error=error)
    if move.always_evaluate and not result.transition.evaluation:
        evaluation = evaluation_after(workspace, project, options)
        return result._replace(transition=result.transition._replace(evaluation=evaluation))
    return result


class _Mover:
    def __init__(
        self,
        workspace: Workspace,
        writer: StateWriter,
        project: Project,
        move: Move,
        options: Options,
    ) -> None:
        self._workspace = workspace
        self._writer = writer
        self._project = project
        self._move = move
        self._options = options
        self._flow: Flow = project.flow or well_formed_flow(project)
        self.to = move.to or transitions.default_target(self._flow, project.state)

    def make(self) -> Advance:
        project, flow, state = self._project, self._flow, self._project.state
        if state and self.to == state.declared and self.to in flow.ids:
            return Advance(self.to, Transition(project, state))
        is_renamed = bool(state and state.declared not in flow.ids)
        start = self._place_of_renamed() if is_renamed else flow.position(state and state.declared)
        if state and 0 <= flow.position(self.to) < start:
            state = transitions.rolled_back(state, self.to, self._move.reason, now())
            written = Written(state.history[-1], None)
            if not self._move.dry_run:
                written = self._writer.write(project, state)
            return Advance(self.to, Transition(project, self._shown(state), [written]))
        if is_renamed:
            # The new id takes the old one's place, so it is the first step, and needs evidence.
            project, start = project._replace(state=None), start - 1
        elif problems := record_problems(project):
            raise refusal(project, problems)
        steps = transitions.forward_steps(flow, start, self.to, through=self._move.through)
        return self._forward(project, steps)

    def _forward(self, judged: Project, steps: list[str]) -> Advance:
        project, state = self._project, self._project.state
        change = Change(moves_forward=True, declaring=tuple(steps))
        workspace, options = self._workspace, self._options
        evaluation = evaluate_files(workspace, judged, Occasion.ADVANCE, options, change)
        if blockers := evaluation.blockers:
            refused = Transition(project, state, evaluation=evaluation)
            error, must_stage = self._earlier_failure(evaluation), needs_staging(workspace, project)
            return Advance(self.to, refused, False, error, blockers, must_stage)
        written = []
        remarks: list[Draft | Reason] = []
        attested = AttestedResults(project, evaluation.evidence)
        attested.refuse_moves()
        proofs = [publishable(project, found) for found in attested.evidence]
        drafts = [draft for found in proofs[: -len(steps)] for draft in found.drafts]
        for proof in proofs[-len(steps) :]:
            results = [run.result for run in proof.runs]
            state = transitions.advanced(state, proof.phase.id, results, self._move.reason, now())
            if self._move.dry_run:
                written.append(Written(state.history[-1], None))
                continue
            drafts += proof.drafts
            evidence, objection = self._attestations(drafts, state)
            written.append(self._writer.write(project, state, proof, evidence))
            remarks, drafts = [*remarks, *([objection] if objection else drafts)], []
        if not self._move.dry_run:
            evaluation = evaluation._replace(declared=self.to, gap=0, defer=None)
        return Advance(
            self.to, Transition(project, self._shown(state), written, evaluation), remarks=remarks
        )

    def _attestations(self, drafts: list[Draft], state: State) -> tuple[Files, Reason | None]:
        """Someone who may not attest can still advance."""
        steady = [draft for draft in drafts if draft.is_steady]
        if not steady or not self._move.commit:
            return {}, None

        project = self._project._replace(state=state)
        try:
            return Signer(project).attestations(steady, project.id), None
        except RefusalError as error:
            kind = None if isinstance(error.reason, str) else error.reason.kind
            if kind not in (Why.KEY_NOT_LISTED, Why.KEY_FOR_GIT_ALONE, Why.NO_SIGNING_KEY):
                raise
            return {}, Why.NOT_ATTESTED(why=error.reason)

    def _shown(self, state: State | None) -> State | None:
        return self._project.state if self._move.dry_run else state

    def _earlier_failure(self, evaluation: Evaluation) -> RefusalError | None:
        if (failing := evaluation.next) == self.to:
            return None
        why = (
            Why.EARLIER_PHASE_BROKE if unproven(self._flow, evaluation) else Why.EARLIER_PHASE_FAILS
        )
        return RefusalError(Code.INVALID_TRANSITION, why(phase=failing, to=self.to))

    def _place_of_renamed(self) -> int:
        project, move, head = self._project, self._move, self._writer.head
        if move.commit or not move.to or not (move.reason or "").strip():
            raise refusal(project)
        before = claim_at(self._workspace, head, project.root) if head else None
        if before and project.state and project.state.declared in before.flow.ids:
            return starting_position(before._replace(state=project.state), self._flow)
        return self._flow.position(self.to)
