"""The reviews, in rounds: one for each version of the evidence that was judged."""

from typing import Literal, NamedTuple

from phasegate_hooks.actions.reporting.side import Side
from phasegate_hooks.attestations.archive import stored
from phasegate_hooks.attestations.review import UnderReview, under_review
from phasegate_hooks.contract.attestation import Review
from phasegate_hooks.contract.layout import REVIEW
from phasegate_hooks.rules.review import Judgement

Standing = Literal["counts", "blocks", "open", "answered", "own", "past"]


class Vote(NamedTuple):
    judgement: Judgement
    standing: Standing
    is_new: bool
    is_before_code_change: bool = False
    """It stands for the same bars, data, model and predictions, made by other code."""


class Round(NamedTuple):
    number: int
    phase: str
    is_current: bool
    votes: list[Vote]


class Reviewing(NamedTuple):
    checks: tuple[UnderReview, ...] = ()
    rounds: tuple[Round, ...] = ()
    uncounted: int = 0
    """How many reviews have no listed signer, or were made for another project."""


def reviewing(before: Side | None, after: Side) -> Reviewing:
    if not (coverage := after.coverage):
        return Reviewing()
    reviews = (it.check for it in after.findings if it.check.traits.is_review)
    checks = tuple(under_review(coverage, check) for check in reviews)
    files, known = _files(after), _files(before) if before else []
    judgements = sorted(coverage.archive.reviews(), key=lambda it: it.review.at)
    votes: dict[tuple[str, object], list[Vote]] = {}
    for judgement in judgements:
        review = judgement.review
        judging = [check for check in checks if check.current.is_judged_by(review)]
        is_before_change = any(check.evidence != review.evidence for check in judging)
        vote = Vote(judgement, _standing(judgement, checks), review not in known, is_before_change)
        evidence = None if judging else review.substance or review.evidence
        votes.setdefault((review.phase, evidence), []).append(vote)
    rounds = tuple(
        Round(number, phase, evidence is None, own)
        for number, ((phase, evidence), own) in enumerate(votes.items(), start=1)
    )
    return Reviewing(checks, rounds, len(files) - len(judgements))


def _files(side: Side) -> list[Review]:
    project = side.project
    found = stored(project.subject, project.root, REVIEW)
    return [Review.from_json(document.value) for _, document in found if document.value]


def _standing(judgement: Judgement, checks: tuple[UnderReview, ...]) -> Standing:
    review, person, is_listed = judgement
    if review.verdict == "reject":
        if any(judgement in check.tally.blocking for check in checks):
            return "blocks"
        return "open" if any(judgement in check.tally.open for check in checks) else "answered"
    for check in checks:
        if is_listed and check.current.is_judged_by(review):
            return "own" if any(map(person.is_same, check.attesters)) else "counts"
    return "past"
