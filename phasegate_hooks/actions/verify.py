"""The gate for CI: a whole range, with no setting that can excuse it."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.basics.text import one_line
from phasegate_hooks.contract.errors import Code, Pointer, Problem, RefusalError
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import PHASES, STATE
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.git import walks
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.lineage.records import run_records
from phasegate_hooks.project.edits import criteria_paths, edits
from phasegate_hooks.project.gate import Verdict, judge
from phasegate_hooks.project.history import additions
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.ranges import RangeValidation
from phasegate_hooks.project.validation import Validation
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Change, Occasion, Options


class Verification(NamedTuple):
    verdict: Verdict
    unproven: list[Problem]
    """Each blocker, at the line of the flow that asks for it."""


def verify(
    workspace: Workspace,
    revisions: str | None,
    only: str | None,
    options: Options,
    *,
    run_evidence: bool,
    allow_defer: bool,
    require_signoff: bool,
    allow_retire: bool,
) -> Iterator[Verification]:
    span = walks.parse_range(workspace.repo, revisions)
    walked, found = validate_range(workspace, span, only, allow_retire=allow_retire)
    for root, problem in _unsigned(workspace, walked) if require_signoff else ():
        if only in (None, root):
            found.get(root, next(iter(found.values()))).problems.append(problem)
    occasion = Occasion.VERIFY if run_evidence else Occasion.VALIDATE
    refusal = None if allow_defer else Why.DEFER_FORBIDDEN()
    change = change_over(span)
    for validation in found.values():
        validation.warnings.extend(
            Problem((), Why.CRITERIA_EDITED(edit=edit), None, edit.path)
            for edit in edits(workspace, validation.project, walked.touched)
        )
        validation.warnings.extend(_assumed(validation.project))
        verdict = judge(workspace, validation, occasion, options, change, refuse_defer=refusal)
        yield Verification(verdict, verdict.project.locate(PHASES, _unproven(verdict)))


def validate_range(
    workspace: Workspace, span: walks.Range, only: str | None, *, allow_retire: bool
) -> tuple[RangeValidation, dict[str, Validation]]:
    """The walk, and the projects that were asked for."""
    walks.require_whole(workspace.repo, span)
    walked = RangeValidation(workspace, span, allow_retire=allow_retire)
    walked.walk(path for v in walked.validations.values() for path in criteria_paths(v.project))
    found = {root: v for root, v in walked.validations.items() if only in (None, root)}
    if not found:
        others = [root or "." for root in walked.validations]
        why = Why.NOT_AMONG_PROJECTS if others else Why.NOTHING_TO_VERIFY
        reason = why(label=walked.tip.label, root=only or ".", others=others)
        raise RefusalError(Code.NO_PROJECT_ROOT, reason)
    return walked, found


def change_over(span: walks.Range) -> Change:
    return Change(base=next(iter(span.excluded), None))


def _assumed(project: Project) -> Iterator[Problem]:
    for record in run_records(project.subject, project.root):
        if record.assumed:
            reason = RunWhy.RECORD_ASSUMED(name=record.name, reason=one_line(record.assumed))
            yield Problem((), reason, None, project.path(record.file))


def _unproven(verdict: Verdict) -> Iterator[Problem]:
    flow = verdict.project.flow or Flow(())
    for stage, kind, check, code, reason in (
        verdict.evaluation.blockers if verdict.evaluation else ()
    ):
        listed = flow.phase(stage).checks if kind == "check" else flow.phase(stage).artifacts
        item: Pointer = (f"{kind}s", listed.index(check)) if check else ()
        yield Problem(("phases", flow.position(stage), "exit", *item), reason, code)


def _unsigned(workspace: Workspace, validation: RangeValidation) -> Iterator[tuple[str, Problem]]:
    repo = workspace.repo
    for oid, summary in walks.summaries(repo, validation.touched).items():
        roots = () if summary.signed_off else validation.roots_touched_by(validation.touched[oid])
        for project, added in additions(workspace, repo.commit(oid), roots):
            if added:
                reason = _lack_of_sign_off(validation.tip, oid)(commit=oid)
                yield (
                    project.root,
                    Problem((), reason, Code.INVALID_TRANSITION, project.files[STATE]),
                )


def _lack_of_sign_off(tip: Tree, oid: str) -> Why:
    """The way to add one depends on where the commit stands."""
    if oid == tip.commit:
        return Why.NO_SIGN_OFF_AT_TIP
    since = walks.Range(tip.repo.commit(str(tip.commit)), tip.repo.commit(oid).parents)
    return Why.NO_SIGN_OFF_BEHIND_MERGE if walks.has_merges(tip.repo, since) else Why.NO_SIGN_OFF
