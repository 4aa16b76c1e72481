"""The first commit on which a check fails, found in the private checkout."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from phasegate_hooks.actions.log import log
from phasegate_hooks.actions.run import run
from phasegate_hooks.checkout.budgets import TooLargeError
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Blocker
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import Action
from phasegate_hooks.rules.occasion import Occasion, Options


class Bisection(NamedTuple):
    commit: str | None
    reason: Reason


def passes_at(
    workspace: Workspace, commit: Commit, root: str, prefix: str, options: Options
) -> bool | None:
    """None if the commit has no such check to run. Raises `TooLargeError`."""
    try:
        (result,) = run(workspace, workspace.at(commit, root), [prefix], options, Occasion.PAST)
    except TooLargeError:
        raise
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
    tip = repo.objects.commit(subject.commit or "HEAD")

    @cache
    def passes(oid: str) -> bool | None:
        return passes_at(workspace, repo.commit(oid), project.root, blocker.check, options)

    if tip and passes(tip.oid):
        return Bisection(None, Why.HEAD_PASSES())
    if not tip or not (known := _last_known_pass(workspace, project, blocker, passed_on, tip)):
        return Bisection(None, Why.NEVER_PASSED())
    if not passes(known):
        return Bisection(None, Why.CAUSE_OUTSIDE_GIT(commit=known))
    bad, good = tip.oid, [known]
    while True:
        suspects = [oid for oid in walks.bisection_order(repo, bad, good) if oid != bad]
        if not (trial := next((oid for oid in suspects if passes(oid) is not None), None)):
            break
        if passes(trial):
            good.append(trial)
        else:
            bad = trial
    title = walks.summaries(repo, [bad])[bad].subject
    why = Why.FIRST_FAILS_OR_EARLIER if suspects else Why.FIRST_FAILS
    return Bisection(bad, why(commit=bad, title=title, others=len(suspects)))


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
    flow = well_formed_flow(project)
    for item in log(workspace, project, walks.Range(tip)):
        covers = flow.position(item.entry.to) >= flow.position(blocker.stage)
        if item.commit and item.action is Action.ADVANCE and covers:
            return item.commit
    return None
