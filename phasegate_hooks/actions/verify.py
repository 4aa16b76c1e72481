"""The gate for CI: a whole range, with no setting that can excuse it."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.contract.errors import Code, Problem, RefusalError, Step
from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.git import walks
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.edits import criteria_paths, edits
from phasegate_hooks.project.gate import Terms, Verdict, judge
from phasegate_hooks.project.lineage import additions
from phasegate_hooks.project.validation import RangeValidation
from phasegate_hooks.project.workspace import Workspace


class Request(NamedTuple):
    range: str | None = None
    only: str | None = None
    run_evidence: bool = True
    allow_defer: bool = True
    require_signoff: bool = False
    allow_retire: bool = False


def verify(workspace: Workspace, request: Request, options: Options) -> list[Verdict]:
    span = walks.parse_range(workspace.repo, request.range)
    walks.require_whole(workspace.repo, span)
    validation = RangeValidation(workspace, span, allow_retire=request.allow_retire)
    validation.walk(path for c in validation.cases.values() for path in criteria_paths(c.project))
    cases = {root: c for root, c in validation.cases.items() if request.only in (None, root)}
    if not cases:
        message = f"{validation.tip.label} holds no project to verify"
        raise RefusalError(Code.NO_PROJECT_ROOT, message, Step("Start one", "phasegate init"))
    for root, problem in _unsigned(workspace, validation) if request.require_signoff else ():
        if request.only in (None, root):
            cases.get(root, next(iter(cases.values()))).problems.append(problem)
    for case in cases.values():
        case.warnings.extend(
            Problem(edit.path, 1, 1, None, f"criteria: commit {edit.commit[:7]} {edit.what}")
            for edit in edits(workspace, case.project, validation.touched)
        )
    refuse_defer = None if request.allow_defer else "--no-defer was given"
    terms = Terms(options, request.run_evidence, refuse_defer=refuse_defer)
    return [judge(workspace, case, terms) for case in cases.values()]


def _unsigned(workspace: Workspace, validation: RangeValidation) -> Iterator[tuple[str, Problem]]:
    repo = workspace.repo
    for oid, byline in walks.bylines(repo, validation.touched).items():
        roots = () if byline.signed_off else validation.roots_touched_by(validation.touched[oid])
        for project, added in additions(workspace, repo.commit(oid), roots):
            if added:
                cause = f"commit {oid[:7]} adds to the history without a Signed-off-by trailer"
                message = f"{cause}; {_how_to_sign_off(validation.tip, oid)}"
                problem = Problem(project.files[STATE], 1, 1, Code.INVALID_TRANSITION, message)
                yield project.root, problem


def _how_to_sign_off(tip: Tree, oid: str) -> str:
    repo = tip.repo
    if oid == tip.commit:
        return "sign it off with `git commit --amend --no-edit --signoff`"
    if walks.has_merges(repo, walks.Range(repo.commit(str(tip.commit)), repo.commit(oid).parents)):
        return "a rebase would drop what merges hold, so squash the branch into a signed-off commit"
    return f"sign it off with `git rebase --signoff {oid[:7]}^`"
