"""Approving or rejecting the evidence, as it was attested."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from phasegate_hooks.actions.attest import attesting_project
from phasegate_hooks.actions.signing import Signer
from phasegate_hooks.actions.transition import StateWriter
from phasegate_hooks.attestations.review import UnderReview, under_review
from phasegate_hooks.contract.attestation import Review
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import REVIEWS_FOLDER
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.project.gate import coverage_of
from phasegate_hooks.project.messages import review_message
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Occasion
from phasegate_hooks.rules.transitions import given


class Reviewed(NamedTuple):
    project: Project
    judged: UnderReview
    """As it stood before."""
    review: Review
    commit: str | None
    """None if this person had approved it already."""


def review(
    workspace: Workspace,
    root: str,
    phase: str | None,
    reason: str | None = None,
    problems: Sequence[str] | None = None,
) -> Reviewed:
    """An approval, or with `problems`, a rejection."""
    stated = tuple(filter(None, map(given, problems or ())))
    if problems is not None and not stated:
        raise RefusalError(Code.INVALID_TRANSITION, Why.REJECTION_NEEDS_PROBLEM())
    writer = StateWriter(workspace, root)
    project = attesting_project(writer)
    writer.require_no_review_pending()
    judged = _to_review(workspace, project, phase)
    if judged.unattested and judged.objection:
        raise RefusalError(Code.CHECK_FAILED, judged.objection)
    signer, phase = Signer(project), judged.check.phase
    new = Review(project.id, phase, "approve", judged.evidence, signer.identity, signer.at)
    new = new._replace(substance=judged.current.substance)
    if stated:
        new = new._replace(verdict="reject", problems=stated)
    else:
        answers = tuple(sorted(rejection.review.id for rejection in judged.tally.open))
        new = new._replace(reason=given(reason), answers=answers)
    name = f"{re.sub('[-:]|[.].*', '', new.at)}-{new.verdict}-{new.id}.json"
    files = signer.documents({project.path(f"{REVIEWS_FOLDER}/{name}"): new.to_json()})
    assert signer.person
    is_mine = signer.person.is_same
    if not stated and not any(is_mine(it.person) for it in judged.tally.blocking):
        if any(map(is_mine, judged.attesters)):
            facts = {"prefix": judged.check.prefix, "is_first": judged.is_first}
            own = Why.OWN_EVIDENCE(name=signer.person.name, **facts)
            raise RefusalError(Code.INVALID_TRANSITION, own)
        if any(is_mine(approval.person) for approval in judged.tally.approvals):
            return Reviewed(project, judged, new, None)
    message = review_message(project.settings.commit_prefix, new, project.root)
    return Reviewed(project, judged, new, writer.commit_files(files, message))


def _to_review(workspace: Workspace, project: Project, phase: str | None) -> UnderReview:
    """By default, the first that does not pass, or else the last."""
    well_formed_flow(project)
    coverage = coverage_of(workspace, project, occasion=Occasion.REVIEW)
    listed = [task.check for task in coverage.plan.tasks.values() if task.check.phase]
    reviews = [check for check in listed if check.traits.is_review]
    if not (chosen := [check for check in reviews if phase in (None, check.phase)]):
        why = Why.NO_REVIEW_IN_PHASE if reviews else Why.NO_REVIEW_CHECK
        raise RefusalError(Code.UNKNOWN_CHECK, why(phase=phase, known=[c.phase for c in reviews]))
    found = [under_review(coverage, check) for check in chosen]
    return next((it for it in found if it.objection), found[-1])
