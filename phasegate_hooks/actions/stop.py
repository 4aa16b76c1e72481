"""Whether a coding agent may call its work done."""

from typing import NamedTuple

from phasegate_hooks.actions.explain import Explanation, explanation
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.evidence.ledger import FileVersions, Ledger
from phasegate_hooks.evidence.store import digest
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Tree, WorkingTree
from phasegate_hooks.project.clone import clone_settings
from phasegate_hooks.project.gate import Verdict, judge
from phasegate_hooks.project.validation import Validation, validate
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.plan import Change, Occasion, Options

MOST_RETURNS = 3


class Stop(NamedTuple):
    verdicts: list[Verdict]
    explanations: list[Explanation]
    """One for each project that is blocked."""
    gave_up: Reason | None = None


def stop(workspace: Workspace, session: str, only: str | None, options: Options) -> Stop:
    repo = workspace.repo
    subject, head = WorkingTree(repo), repo.head()
    roots = [*subject.project_roots(), *(Tree.of(repo, head).project_roots() if head else ())]
    validations = validate(
        workspace, subject, repo.parents_of_next_commit(), roots, allow_retire=False
    )
    judged = (
        _judge(workspace, validation, options)
        for root, validation in validations.items()
        if only in (None, root)
    )
    verdicts = [verdict for verdict in judged if verdict]
    if not (blocked := [verdict for verdict in verdicts if verdict.blocks]):
        workspace.store.drop("returns", session)
        return Stop(verdicts, [])
    situation = _situation(workspace, blocked)
    returns = workspace.store.get("returns", session) or []
    gave_up = None
    if len(returns) >= MOST_RETURNS:
        gave_up = Why.SENT_BACK_OFTEN(times=MOST_RETURNS)
    elif situation in returns[-1:]:
        gave_up = Why.NOTHING_CHANGED()
    else:
        workspace.store.put("returns", session, value=[*returns, situation])
        if workspace.store.get("returns", session) is None:
            gave_up = Why.CANNOT_COUNT_RETURNS()
    explanations = [
        explanation(workspace, v.project, v.problems, v.evaluation, options) for v in blocked
    ]
    return Stop(verdicts, explanations, gave_up)


def _judge(workspace: Workspace, validation: Validation, options: Options) -> Verdict | None:
    """An agent can edit the files, so only what a person has committed can excuse it."""
    project = validation.project
    committed = workspace.at_head(project.root)
    settings = clone_settings(committed or project)
    if settings.activation == "off":
        return None
    change = Change(moves_forward=validation.moves_forward())
    is_excused = settings.mode == "validate" and not change.moves_forward
    defer = project.state.defer if project.state else None
    is_committed = committed and committed.state and committed.state.defer == defer
    if committed and is_committed and defer:
        validation = validation.forgiving(committed)
    refusal = None if is_committed or is_excused else Why.DEFER_UNCOMMITTED()
    return judge(
        workspace,
        validation,
        Occasion.STOP,
        options,
        change,
        mode=settings.mode,
        refuse_defer=refusal,
    )


def _situation(workspace: Workspace, blocked: list[Verdict]) -> str:
    """The same text if the same things fail on the same files. Output may vary with the clock."""
    repo = workspace.repo
    tree = WorkingTree(repo).base
    parts: list[object] = [FileVersions.of(tree, Disk(repo).differences(tree.oid).all, ())]
    for verdict in blocked:
        parts.append([(problem.file, problem.line, problem.code) for problem in verdict.problems])
        for blocker in verdict.evaluation.blockers if verdict.evaluation else ():
            attempts = (
                Ledger(repo, verdict.project.root).read(blocker.check).all
                if blocker.kind == "check"
                else []
            )
            parts.append(
                (blocker.check, blocker.code, [attempt.files for attempt in attempts[-1:]])
            )
    return digest(parts)
