"""Whether a coding agent may call its work done."""

from typing import NamedTuple

from phasegate_hooks.actions.explain import Explanation, explanation
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Tree, WorkingTree
from phasegate_hooks.project.clone import clone_settings
from phasegate_hooks.project.gate import Verdict, defer_lapse, judge
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import Validation, validate
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import new_entries
from phasegate_hooks.rules.occasion import Change, Occasion, Options
from phasegate_hooks.running.ledger import FileVersions, Ledger
from phasegate_hooks.store import Store, digest

MOST_RETURNS = 3


class Stop(NamedTuple):
    verdicts: list[Verdict]
    explanations: list[Explanation]
    """One for each project that is blocked."""
    gave_up: Reason | None = None


class Turn(NamedTuple):
    session: str
    is_new: bool
    """The agent has not been sent back since its user last spoke."""


def stop(workspace: Workspace, turn: Turn, only: str | None, options: Options) -> Stop:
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
        repo.store.drop("returns", turn.session)
        return Stop(verdicts, [])
    gave_up = _count_return(repo.store, turn, _situation(workspace, blocked))
    explanations = [
        explanation(workspace, v.project, v.problems, v.evaluation, options) for v in blocked
    ]
    return Stop(verdicts, explanations, gave_up)


def _count_return(store: Store, turn: Turn, situation: str) -> Reason | None:
    """Why not to send the agent back once more."""
    returns = [] if turn.is_new else store.get("returns", turn.session) or []
    if len(returns) >= MOST_RETURNS:
        return Why.SENT_BACK_OFTEN(times=MOST_RETURNS)
    if situation in returns[-1:]:
        return Why.NOTHING_CHANGED()
    store.put("returns", turn.session, value=[*returns, situation])
    is_bounded = turn.is_new or store.get("returns", turn.session) == [*returns, situation]
    return None if is_bounded else Why.CANNOT_COUNT_RETURNS()


def _judge(workspace: Workspace, validation: Validation, options: Options) -> Verdict | None:
    """An agent can edit the files, so only what is committed, and so on record, can excuse it."""
    project = validation.project
    committed = workspace.at_head(project.root)
    settings = clone_settings(committed or project)
    if settings.activation == "off":
        return None
    change = Change(moves_forward=validation.moves_forward())
    is_excused = settings.mode == "validate" and not change.moves_forward
    refusal = _why_no_defer(project, committed)
    if committed and not refusal:
        validation = validation.forgiving(committed)
    return judge(
        workspace,
        validation,
        Occasion.STOP,
        options,
        change,
        mode=settings.mode,
        refuse_defer=None if is_excused else refusal,
    )


def _why_no_defer(project: Project, committed: Project | None) -> Reason | None:
    """A defer counts for the history, and under the limit, that HEAD has."""
    now, then = project.state, committed.state if committed else None
    if not committed or not now or not then or now.defer != then.defer:
        return Why.DEFER_UNCOMMITTED()
    if new_entries(now.history, then.history):
        return Why.DEFER_UNCOMMITTED()
    return defer_lapse(committed._replace(flow=committed.flow or Flow(())))


def _situation(workspace: Workspace, blocked: list[Verdict]) -> str:
    """The same text if the same things fail on the same files. Output may vary with the clock."""
    repo = workspace.repo
    tree = WorkingTree(repo).base
    parts: list[object] = [FileVersions.of(tree, Disk(repo).differences(tree.oid).all, {})]
    for verdict in blocked:
        parts.append([(problem.file, problem.line, problem.code) for problem in verdict.problems])
        for blocker in verdict.evaluation.blockers if verdict.evaluation else ():
            attempts = (
                Ledger(repo, verdict.project.root).read(blocker.check)
                if blocker.kind == "check"
                else []
            )
            parts.append(
                (blocker.check, blocker.code, [attempt.files for attempt in attempts[-1:]])
            )
    return digest(parts)
