"""The first commit on which a check fails, found in the private checkout."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from phasegate_hooks.actions.log import log
from phasegate_hooks.actions.run import run
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.results import Blocker
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import Action

CAVEAT = "ignored data is today's, on every commit"


class Bisection(NamedTuple):
    commit: str | None
    message: str


def passes_at(
    workspace: Workspace, commit: Commit, root: str, prefix: str, options: Options
) -> bool | None:
    """None if the commit has no such check to run."""
    options = options._replace(always_private=True, remember=False, hook=None, skip=())
    try:
        (result,) = run(workspace, workspace.at(commit, root), [prefix], options)
    except RefusalError:
        return None
    return result.passed


def bisect(
    workspace: Workspace,
    project: Project,
    blocker: Blocker,
    passed_on: Sequence[str | None],
    options: Options,
) -> Bisection:
    """`passed_on` are the commits, oldest first, that the ledger saw the check pass on."""
    repo, subject = workspace.repo, project.subject
    tip = repo.objects.commit((isinstance(subject, Tree) and subject.commit) or "HEAD")

    @cache
    def passes(oid: str) -> bool | None:
        return passes_at(workspace, repo.commit(oid), project.root, blocker.check, options)

    if tip and passes(tip.oid):
        return Bisection(None, "HEAD passes, so the cause is in what is not committed yet")
    if not tip or not (known := _last_known_pass(workspace, project, blocker, passed_on, tip)):
        return Bisection(None, "no commit is known on which it passed")
    if not passes(known):
        cause = "so the cause lies outside git, in ignored data or the environment"
        return Bisection(None, f"it last passed on {known[:7]}, which now fails too, {cause}")
    bad, good = tip.oid, [known]
    while True:
        suspects = [oid for oid in walks.bisection_order(repo, bad, good) if oid != bad]
        if not (trial := next((oid for oid in suspects if passes(oid) is not None), None)):
            break
        if passes(trial):
            good.append(trial)
        else:
            bad = trial
    title = walks.bylines(repo, [bad])[bad].subject
    doubt = f" (or one of {len(suspects)} before it, which cannot run it)" if suspects else ""
    return Bisection(bad, f"it first fails on {bad[:7]} {title}{doubt}")


def _last_known_pass(
    workspace: Workspace,
    project: Project,
    blocker: Blocker,
    passed_on: Sequence[str | None],
    tip: Commit,
) -> str | None:
    for oid in filter(None, reversed(passed_on)):
        if oid != tip.oid and walks.is_ancestor(workspace.repo, oid, tip.oid):
            return oid
    # A new clone has no ledger, but each advance vouches for the phases up to its target.
    flow = project.well_formed_flow()
    for item in log(workspace, project, walks.Range(tip)):
        covers = flow.position(item.entry.to) >= flow.position(blocker.stage)
        if item.commit and item.action is Action.ADVANCE and covers:
            return item.commit
    return None
