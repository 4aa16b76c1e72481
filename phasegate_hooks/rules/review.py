"""What the approvals and rejections come to, for the evidence as it is now."""

from collections.abc import Sequence
from typing import NamedTuple

from phasegate_hooks.contract.attestation import Person, Review


class Evidence(NamedTuple):
    manifests: tuple[tuple[str, str], ...]
    """The digest of each check's manifest, in sorted order."""
    substance: str
    """One digest of the bars, the data, the model and the predictions."""

    def is_judged_by(self, review: Review) -> bool:
        return review.evidence == self.manifests or review.substance == self.substance


class Judgement(NamedTuple):
    """A review, with who gave it."""

    review: Review
    person: Person
    is_listed: bool = True
    """If not, its key has left the signers. It still rejects or answers, but approves no more."""


class ReviewTally(NamedTuple):
    approvals: list[Judgement]
    """One for each person whose approval counts."""
    blocking: list[Judgement]
    """Rejections of this very evidence, which only their authors can lift."""
    open: list[Judgement]
    """Those, and the rejections of earlier evidence that no approval has answered."""


def tally(
    reviews: Sequence[Judgement], evidence: Evidence, attesters: Sequence[Person]
) -> ReviewTally:
    """Order is told by what a review answers, never by its time: clocks differ."""
    approvals = [it for it in reviews if it.review.verdict == "approve"]
    rejections = [it for it in reviews if it.review.verdict == "reject"]

    def answering(rejection: Judgement) -> list[Judgement]:
        return [it for it in approvals if rejection.review.id in it.review.answers]

    # A rejection of version 1 names no substance, and must last as long as an approval beside it.
    judged = {it.review.evidence for it in reviews if evidence.is_judged_by(it.review)}
    blocking = [
        rejection
        for rejection in rejections
        if rejection.review.evidence in judged
        and not any(
            it.person.is_same(rejection.person) and evidence.is_judged_by(it.review)
            for it in answering(rejection)
        )
    ]
    counted: list[Judgement] = []
    for approval in (it for it in approvals if it.is_listed):
        taken = (*attesters, *(it.person for it in counted))
        if evidence.is_judged_by(approval.review) and not any(map(approval.person.is_same, taken)):
            counted.append(approval)
    return ReviewTally(
        counted, blocking, [it for it in rejections if it in blocking or not answering(it)]
    )
