"""What the git hooks decide."""

import os
from collections.abc import Iterable, Iterator, Sequence

from phasegate_hooks.basics.paths import is_within
from phasegate_hooks.contract.layout import ATTESTING, STATE
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.pushes import Push
from phasegate_hooks.git.subjects import Tree, roots_among
from phasegate_hooks.project.clone import clone_settings
from phasegate_hooks.project.gate import Verdict, judge, receipt
from phasegate_hooks.project.history import claim_at, successions
from phasegate_hooks.project.left_alone import SinceBases
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.reach import is_reached
from phasegate_hooks.project.validation import Validation, validate
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Change, Occasion, Options
from phasegate_hooks.running.environment import RECEIPT


def judge_commit(
    workspace: Workspace, subject: Tree, occasion: Occasion, options: Options, only: str | None
) -> Iterator[Verdict]:
    """`only` is the root of the one project to judge."""
    repo = workspace.repo
    parents = repo.parents_of_next_commit()
    changes = [subject.changed_from(parent.tree) for parent in parents]
    vanishing = roots_among([path for change in changes for path in change])
    found = validate(workspace, subject, parents, [*subject.project_roots(), *vanishing]).values()
    changed = changes[0] if changes else []
    ours = [
        path for v in found for path in (v.project.files[STATE], *map(v.project.path, ATTESTING))
    ]
    is_state_only = bool(changed) and all(any(is_within(p, own) for own in ours) for p in changed)
    for validation, mode in _active(found, only):
        project = validation.project
        # With only states and evidence changed, what counts is the step from HEAD, even in a merge.
        is_affected = (
            validation.moves_forward(slice(1))
            if is_state_only
            else _is_touched(workspace, project, changed, parents)
        )
        if is_state_only and not is_affected:
            validation = validation.forgiving(workspace.at(parents[0], project.root))
        seen = receipt(parents[0], subject, project.root) if is_state_only else None
        change = Change(
            affects_project=is_affected,
            moves_forward=validation.moves_forward(),
            is_judged=os.environ.get(RECEIPT, "") == seen,
            branch=repo.branch(),
            leaves_alone=SinceBases(workspace, project, parents).leaves_alone,
        )
        yield judge(workspace, validation, occasion, options, change, mode=mode)


def judge_push(
    workspace: Workspace, push: Push, options: Options, only: str | None
) -> Iterator[Verdict]:
    repo = workspace.repo
    from phasegate_hooks.project.ranges import RangeValidation

    pushed = RangeValidation(workspace, push.span, allow_retire=True)
    pushed.walk()
    found = pushed.validations
    bases = walks.bases(repo, push.span) if found else []
    nested = bases if any(found) else []
    changed = [path for base in nested for path in pushed.tip.changed_from(base.tree)]
    # A move that the remote already has was judged when it got there.
    for base in walks.bases(repo, push.unpublished) if found else ():
        for succession in successions(workspace, base, [v.project for v in found.values()]):
            found[succession.project.root].befores.append(succession.before)
    # Today's ignored data says nothing about a tag on an old commit.
    is_old_tag = bool(push.ref and not push.branch and walks.is_empty(repo, push.unpublished))
    for validation, mode in _active(found.values(), only):
        is_affected = _is_touched(workspace, validation.project, changed, bases)
        has_moved = validation.moves_forward()
        at_tip = has_moved and _tip_moves_forward(workspace, push.span.tip, validation.project)
        change = Change(is_affected, at_tip, is_old_tag, push.branch, has_moved=has_moved)
        change = change._replace(
            base=bases[0].oid if bases else None,
            leaves_alone=SinceBases(workspace, validation.project, bases).leaves_alone,
        )
        yield judge(workspace, validation, Occasion.PUSH, options, change, mode=mode)


def judge_received(workspace: Workspace, push: Push, *, allow_retire: bool) -> Iterator[Verdict]:
    """Validation alone: no project code runs, and no setting of the project can turn it off."""
    from phasegate_hooks.project.ranges import RangeValidation

    received = RangeValidation(workspace, push.span, allow_retire=allow_retire)
    received.walk()
    for validation in received.validations.values():
        yield judge(workspace, validation, Occasion.VALIDATE, Options())


def _tip_moves_forward(workspace: Workspace, tip: Commit, project: Project) -> bool:
    parents = walks.parents(workspace.repo, tip)
    befores = [claim_at(workspace, parent, project.root) for parent in parents]
    return Validation(project, True, [], [], befores).moves_forward()


def _active(found: Iterable[Validation], only: str | None) -> Iterator[tuple[Validation, str]]:
    """The projects whose hooks are on, each with its mode."""
    for validation in found:
        settings = clone_settings(validation.project)
        if settings.activation != "off" and only in (None, validation.project.root):
            yield validation, settings.mode


def _is_touched(
    workspace: Workspace, project: Project, changed: Sequence[str], bases: Sequence[Commit]
) -> bool:
    """With no change to go by, as under `pre-commit run --all-files`, every project counts."""
    if not project.root or not changed or any(is_within(path, project.root) for path in changed):
        return True
    before = [Tree.of(workspace.repo, base) for base in bases]
    return project.has_state and is_reached(project, changed, before)
