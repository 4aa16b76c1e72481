"""What the git hooks decide."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from phasegate_hooks.contract.layout import STATE, is_within
from phasegate_hooks.evidence.environment import RECEIPT
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.pushes import Push
from phasegate_hooks.git.subjects import Tree, roots_among
from phasegate_hooks.project.gate import Terms, Verdict, has_advanced, judge, receipt
from phasegate_hooks.project.lineage import descents
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import Case, RangeValidation, forgiving, validate
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.verdict import excuse


class Request(NamedTuple):
    options: Options
    only: str | None = None
    """The root of the one project to judge."""
    run_evidence: bool = True


def judge_commit(workspace: Workspace, subject: Tree, request: Request) -> list[Verdict]:
    repo = workspace.repo
    parents = repo.parents_of_next_commit()
    changes = [subject.changed_from(parent.tree) for parent in parents]
    vanishing = roots_among([path for change in changes for path in change])
    cases = validate(workspace, subject, parents, [*subject.project_roots(), *vanishing])
    changed = changes[0] if changes else []
    state_files = {case.project.files[STATE] for case in cases.values()}
    verdicts = []
    for case in _active(cases.values(), request):
        project = case.project
        is_due = _is_touched(project, changed)
        if changed and state_files.issuperset(changed):
            is_due = has_advanced(project, case.befores[:1])
            if not is_due:
                case = forgiving(case, workspace.at(parents[0], project.root))
            elif len(changed) == 1 and os.environ.get(RECEIPT) == receipt(parents[0], project):
                is_due = False
        branch = repo.branch() if project.settings.evidence_branches is not None else None
        verdicts.append(_judge(workspace, case, request, branch, is_due=is_due))
    return verdicts


def judge_push(workspace: Workspace, push: Push, request: Request) -> list[Verdict]:
    validation = RangeValidation(workspace, push.span, allow_retire=True)
    validation.walk()
    tip, cases = validation.tip, validation.cases
    changed = _changed_since(tip, walks.bases(workspace.repo, push.span)) if any(cases) else []
    # A move that the remote already has was judged when it got there.
    for base in walks.bases(workspace.repo, push.unpublished) if cases else ():
        for descent in descents(workspace, base, tip, cases):
            cases[descent.project.root].befores.append(descent.before)
    if push.ref and not push.branch and walks.is_empty(workspace.repo, push.unpublished):
        # A tag on an old commit: today's ignored data says nothing about it.
        request = request._replace(run_evidence=False)
    return [
        _judge(workspace, case, request, push.branch, is_due=_is_touched(case.project, changed))
        for case in _active(cases.values(), request)
    ]


def judge_received(workspace: Workspace, push: Push, *, allow_retire: bool) -> list[Verdict]:
    """Validation alone: no project code runs, and no setting of the project can turn it off."""
    validation = RangeValidation(workspace, push.span, allow_retire=allow_retire)
    validation.walk()
    return [judge(workspace, case, Terms(run_evidence=False)) for case in validation.cases.values()]


def _judge(
    workspace: Workspace, case: Case, request: Request, branch: str | None, *, is_due: bool
) -> Verdict:
    project, settings = case.project, case.project.settings
    if not (is_due and request.run_evidence):
        terms = Terms(run_evidence=False)
    elif has_advanced(project, case.befores):
        terms = Terms(request.options)
    else:
        why_not = excuse(settings, branch)
        skip = _skipped_in(request.options.hook, project)
        terms = Terms(request.options._replace(skip=skip), not why_not, why_not)
    return judge(workspace, case, terms)._replace(enforced=settings.mode != "observe")


def _active(cases: Iterable[Case], request: Request) -> Iterator[Case]:
    for case in cases:
        project = case.project
        if project.settings.activation != "off" and request.only in (None, project.root):
            yield case


def _skipped_in(hook: str | None, project: Project) -> list[str]:
    phases = project.flow.through(project.state.declared) if project.flow and project.state else ()
    checks = (prefix for phase in phases for prefix in phase.checks)
    return [prefix for prefix in checks if hook in project.settings.for_check(prefix).skip_in]


def _changed_since(tip: Tree, bases: Sequence[Commit]) -> list[str]:
    return [path for base in bases for path in tip.changed_from(base.tree)]


def _is_touched(project: Project, changed: Sequence[str]) -> bool:
    """With no change to go by, as under `pre-commit run --all-files`, every project counts."""
    if not project.root or not changed or any(is_within(path, project.root) for path in changed):
        return True
    inputs = [p for check in project.settings.checks for p in project.scope.inputs(check).values()]
    return any(p.matches(path) or is_within(p.prefix, path) for p in inputs for path in changed)
