"""The gate: from a validated project, by a plan and its evidence, to a verdict."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import REVIEWS_FOLDER, STATE
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Evaluation, PhaseEvidence
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.contract.state import now
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.lineage import checks as lineage_checks
from phasegate_hooks.project.clone import clone_settings
from phasegate_hooks.project.gathering import gather
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import Validation, well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules import verdict
from phasegate_hooks.rules.attestations import policy_for
from phasegate_hooks.rules.binding import resolve_checks
from phasegate_hooks.rules.evaluation import evaluate
from phasegate_hooks.rules.occasion import Change, Occasion, Options
from phasegate_hooks.rules.plan import Plan, make_plan
from phasegate_hooks.rules.verdict import Decision, Outcome

if TYPE_CHECKING:
    from phasegate_hooks.attestations.coverage import Coverage


class Verdict(NamedTuple):
    project: Project
    outcome: Outcome
    notes: Sequence[Reason] = ()
    evaluation: Evaluation | None = None
    problems: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()
    enforced: bool = True
    needs_staging: bool = False
    """A transition would have to be made with --no-commit, to join other work."""
    trunk: str | None = None
    """The main branch, if this is another one, which `evidenceBranches` could leave out."""

    @property
    def blocks(self) -> bool:
        return self.enforced and self.outcome is Outcome.BLOCKED

    @property
    def all_warnings(self) -> list[Problem]:
        """The warnings, and the notes as warnings on the state file."""
        notes = (Problem((), note, None, self.project.files[STATE]) for note in self.notes)
        return [*self.warnings, *notes]


def checks_of(project: Project, settings: Settings | None = None) -> dict[str, Check]:
    flow, settings = project.flow or Flow(()), settings or clone_settings(project)
    checks = resolve_checks(project.root, flow, project.scripts, settings, project.builtins)
    return {
        prefix: lineage_checks.with_inputs(check, project.subject)
        for prefix, check in checks.items()
    }


def plan_for(
    project: Project,
    occasion: Occasion,
    options: Options,
    change: Change | None = None,
    mode: str | None = None,
) -> Plan:
    """`mode` stands in for the project's and the clone's."""
    assert project.flow
    # A server has no clone's settings to go by.
    settings = project.settings if occasion is Occasion.VALIDATE else clone_settings(project)
    checks = [*checks_of(project, settings).values()]
    settings, change = settings._replace(mode=mode or settings.mode), change or Change()
    head = project.subject.repo.head()
    if (commit := project.subject.commit) and (not head or commit != head.oid):
        change = change._replace(is_old=True)
    plan = make_plan(project.flow, project.declared, checks, settings, occasion, change, options)
    if plan.left_out or not settings.attestations:
        return plan

    policy = policy_for(
        project.id, project.builtins.ml, project.declared, occasion, change, options
    )
    return plan._replace(attestations=policy)


def coverage_of(
    workspace: Workspace,
    project: Project,
    change: Change | None = None,
    occasion: Occasion = Occasion.LOOK,
) -> "Coverage":
    """What the attestations say, with no check run. The project must have them on."""
    from phasegate_hooks.attestations.coverage import Coverage
    from phasegate_hooks.inputs.contents import Contents

    contents = Contents(project.subject, Disk(workspace.repo), workspace.progress)
    plan = plan_for(project, occasion, Options(attested=True), change)
    return Coverage(lambda: contents, plan)


def evaluate_plan(workspace: Workspace, project: Project, plan: Plan) -> Evaluation:
    evidence = gather(project.subject, project.root, plan, workspace.progress)
    return evaluate(plan.flow, project.state, list(evidence), now())


def evaluate_files(
    workspace: Workspace,
    project: Project,
    occasion: Occasion,
    options: Options,
    change: Change | None = None,
) -> Evaluation:
    """For a command that wants the evidence, and no verdict on the history."""
    well_formed_flow(project)
    plan = plan_for(project, occasion, options, change)
    found = evaluate_plan(workspace, project, plan)
    if occasion is not Occasion.LOOK or not project.subject.exists(project.path(REVIEWS_FOLDER)):
        return found
    from phasegate_hooks.attestations.review import under_review

    # The work on a rejection breaks an earlier phase first, and must not hide what was rejected.
    ahead = (it for phase in plan.phases[len(found.evidence) :] for it in plan.tasks_of(phase))
    reviews = (
        under_review(coverage_of(workspace, project, change), task.check)
        for task in ahead
        if task.check.traits.is_review
    )
    return found._replace(problems_ahead=tuple(p for it in reviews for p in it.open_problems))


def judge(
    workspace: Workspace,
    validation: Validation,
    occasion: Occasion,
    options: Options,
    change: Change | None = None,
    *,
    mode: str | None = None,
    refuse_defer: Reason | None = None,
) -> Verdict:
    project, evaluation, problems = validation.project, None, validation.problems
    if not project.has_state:
        says_so = project.exists and project.settings.activation == "always"
        decision = Decision(Outcome.NOT_STARTED, (Why.NOT_STARTED(),) if says_so else ())
    elif not (claim := project.claim) or not validation.is_well_formed:
        decision = Decision(Outcome.NOT_RUN)
    elif (plan := plan_for(project, occasion, options, change, mode)).left_out:
        refusal = None if defer_lapse(project) else refuse_defer
        decision = verdict.decide_without_evidence(claim.state, plan.left_out, refusal)
    else:
        evaluation = evaluate_plan(workspace, project, plan)
        lapse = defer_lapse(project) or refuse_defer
        if occasion is Occasion.VERIFY:
            lapse = lapse or standing_rejection(workspace, project, change)
        decision = verdict.decide(claim, evaluation, lapse, plan.skipped, plan.routine_skips)
        if decision.outcome is not Outcome.DEFERRED and (
            moved := unattested_moves(
                validation, evaluation, is_thorough=occasion is Occasion.VERIFY
            )
        ):
            if occasion is Occasion.VERIFY:
                problems = [*problems, *moved]
            else:
                # Its advice takes the place of the plain one to attest, which would be refused.
                replaced = (Why.ATTEST_IS_DUE, Why.NOT_READY_FOR_REVIEW)
                notes = (note for note in decision.notes if note.kind not in replaced)
                told = (it.reason for it in moved if not isinstance(it.reason, str))
                decision = decision._replace(notes=(*notes, *told))
    return Verdict(
        project,
        Outcome.BLOCKED if problems else decision.outcome,
        decision.notes,
        evaluation,
        problems,
        validation.warnings,
        enforced=mode != "observe",
        needs_staging=decision.outcome is Outcome.BLOCKED and needs_staging(workspace, project),
        trunk=_trunk(project, change) if decision.outcome is Outcome.BLOCKED else None,
    )


def unattested_moves(
    validation: Validation, evaluation: Evaluation, *, is_thorough: bool = True
) -> list[Problem]:
    """So that not attesting is no way round the rule. A hook looks only at results that are new."""
    runs = [run for run in evaluation.runs if run.draft or is_thorough]
    if not runs or any(problem.kind is Why.RESULTS_MOVED for problem in validation.problems):
        return []
    from phasegate_hooks.project.results import Results

    results = Results(validation.project)
    return results.problems(results.of_runs(runs))


def _trunk(project: Project, change: Change | None) -> str | None:
    if not change or not change.branch or change.moves_forward or change.has_moved:
        return None
    repo = project.subject.repo
    default = repo.text(
        "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD", ok=(0, 1, 128)
    )
    usual = (it for it in ("main", "master") if repo.objects.commit(f"refs/heads/{it}"))
    trunk = default.removeprefix("origin/") or next(usual, None)
    return trunk if trunk != change.branch and project.settings.evidence_branches is None else None


def defer_lapse(project: Project) -> Reason | None:
    """Why no defer is in force, or None if one is."""
    assert project.claim
    return verdict.defer_lapse(project.claim, project.settings.max_defer_days, datetime.now(UTC))


def standing_rejection(
    workspace: Workspace, project: Project, change: Change | None
) -> Reason | None:
    """Why a defer cannot cover the claim, also if the evidence ends before the review."""
    if not project.settings.attestations or not project.subject.exists(
        project.path(REVIEWS_FOLDER)
    ):
        return None
    from phasegate_hooks.attestations.review import under_review

    coverage = coverage_of(workspace, project, change)
    claimed = (
        it for p in coverage.plan.flow.through(project.declared) for it in coverage.plan.tasks_of(p)
    )
    reviews = (
        under_review(coverage, task.check) for task in claimed if task.check.traits.is_review
    )
    people = [*dict.fromkeys(it.person.name for found in reviews for it in found.tally.blocking)]
    return Why.DEFER_OVER_REJECTION(people=people) if people else None


def needs_staging(workspace: Workspace, project: Project) -> bool:
    repo = workspace.repo
    parents = repo.parents_of_next_commit()
    if len(parents) != 1 or repo.operation_in_progress() or not repo.branch():
        return True
    return workspace.at(parents[0], project.root).state != workspace.on_disk(project.root).state


def publishable(project: Project, evidence: PhaseEvidence) -> PhaseEvidence:
    """Fit to stay in git for good, or to be passed around."""
    from phasegate_hooks.running.privacy import check_output

    repo, keeps_output = project.subject.repo, project.settings.keeps_output
    return check_output.publishable(evidence, repo, project.root, keeps_output=keeps_output)


def receipt(head: Commit, tree: Tree, root: str) -> str:
    """Tells our hook that the evidence for exactly this commit has just been seen."""
    return f"{head.oid} {tree.oid} {root}"
