"""Whether a coding agent may call its work done."""

from typing import NamedTuple

from phasegate_hooks.actions.explain import Packet, packet
from phasegate_hooks.evidence.ledger import Ledger, Scene
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.evidence.store import digest
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Tree, WorkingTree
from phasegate_hooks.project.gate import Terms, Verdict, has_advanced, judge
from phasegate_hooks.project.validation import Case, forgiving, validate
from phasegate_hooks.project.workspace import Workspace

MOST_RETURNS = 3


class Stop(NamedTuple):
    verdicts: list[Verdict]
    packets: list[Packet]
    """One for each project that is blocked."""
    gave_up: str | None = None


def stop(workspace: Workspace, session: str, only: str | None, options: Options) -> Stop:
    repo = workspace.repo
    subject, head = WorkingTree(repo), repo.head()
    roots = [*subject.project_roots(), *(Tree.of(repo, head).project_roots() if head else ())]
    cases = validate(workspace, subject, repo.parents_of_next_commit(), roots, allow_retire=False)
    judged = (
        _judge(workspace, case, options) for root, case in cases.items() if only in (None, root)
    )
    verdicts = [verdict for verdict in judged if verdict]
    if not (blocked := [verdict for verdict in verdicts if verdict.blocks]):
        workspace.store.drop("returns", session)
        return Stop(verdicts, [])
    situation = _situation(workspace, blocked)
    returns = workspace.store.get("returns", session) or []
    gave_up = None
    if len(returns) >= MOST_RETURNS:
        gave_up = f"the agent was sent back {MOST_RETURNS} times"
    elif situation in returns[-1:]:
        gave_up = "it failed twice in the same way, with nothing changed"
    else:
        workspace.store.put("returns", session, value=[*returns, situation])
        if workspace.store.get("returns", session) is None:
            gave_up = "the returns cannot be counted, since the git directory is not writable"
    packets = [packet(workspace, v.project, v.problems, v.evaluation, options) for v in blocked]
    return Stop(verdicts, packets, gave_up)


def _judge(workspace: Workspace, case: Case, options: Options) -> Verdict | None:
    """An agent can edit the files, so only what a person has committed can excuse it."""
    project, head = case.project, workspace.repo.head()
    committed = workspace.at(head, project.root) if head else project
    settings = committed.settings
    if settings.activation == "off":
        return None
    is_excused = settings.mode == "validate" and not has_advanced(project, case.befores)
    defer = project.state.defer if project.state else None
    is_committed = head and committed.state and committed.state.defer == defer
    if is_committed and defer:
        case = forgiving(case, committed)
    refuse_defer = None if is_committed or is_excused else "it is not committed"
    terms = Terms(options, not is_excused, refuse_defer=refuse_defer)
    return judge(workspace, case, terms)._replace(enforced=settings.mode != "observe")


def _situation(workspace: Workspace, blocked: list[Verdict]) -> str:
    """The same text if the same things fail on the same files. Output may vary with the clock."""
    repo = workspace.repo
    tree = WorkingTree(repo).base
    parts: list[object] = [Scene.of(tree, Disk(repo).differences(tree.oid).all, ())]
    for verdict in blocked:
        parts.append([(problem.file, problem.line, problem.code) for problem in verdict.problems])
        for blocker in verdict.evaluation.blockers if verdict.evaluation else ():
            records = (
                Ledger(repo, verdict.project.root).read(blocker.check).records
                if blocker.kind == "check"
                else []
            )
            parts.append((blocker.check, blocker.code, [record.scene for record in records[-1:]]))
    return digest(parts)
