"""The `review` check: has a second person approved the evidence as it was attested?"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from phasegate_hooks.attestations.archive import Stored
from phasegate_hooks.attestations.coverage import Coverage
from phasegate_hooks.contract.attestation import Person, sha256
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.manifest import Manifest
from phasegate_hooks.contract.ml_keys import paths_at, predicted_files
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.rules.review import Evidence, ReviewTally, tally


class UnderReview(NamedTuple):
    check: Check
    evidence: Evidence
    attested: list[tuple[Check, Stored]]
    unattested: list[tuple[Check, Reason]]
    attesters: list[Person]
    """Those whose approval does not count."""
    tally: ReviewTally
    is_first: bool
    """Nobody has ever reviewed this project, so there may be nobody to ask."""

    @property
    def open_problems(self) -> tuple[tuple[str, str], ...]:
        return tuple((by.name, text) for it, by, _ in self.tally.open for text in it.problems)

    @property
    def objection(self) -> Reason | None:
        """Why the check does not pass."""
        assert self.check.builtin
        phase, wanted = self.check.phase, self.check.builtin.to_json()["options"]["approvals"]
        if self.unattested:
            names = [check.prefix or check.phase for check, _ in self.unattested]
            return Why.NOT_READY_FOR_REVIEW(phase=phase, names=names, why=self.unattested[0][1])
        if blocking := self.tally.blocking:
            people = [*dict.fromkeys(it.person.name for it in blocking)]
            problems = [text for it in blocking for text in it.review.problems]
            return Why.REJECTED(phase=phase, people=people, problems=problems)
        if (count := len(self.tally.approvals)) < wanted:
            people = [*dict.fromkeys(person.name for person in self.attesters)]
            facts = {"count": count, "wanted": wanted, "people": people, "is_first": self.is_first}
            return Why.NEEDS_APPROVAL(phase=phase, prefix=self.check.prefix, **facts)
        return None


def under_review(coverage: Coverage, review: Check) -> UnderReview:
    manifests: dict[str, Manifest] = {}
    attested, unattested = [], []
    for check in _judged(coverage, review):
        if not check.has_inputs:
            manifests[check.prefix] = coverage.manifests.of(check)
            continue
        missing = coverage.missing(check)
        stored, objection = coverage.match(check, missing)
        if stored:
            attested.append((check, stored))
            manifests[check.prefix or f"artifacts of {check.phase}"] = stored.attestation.content
        elif objection and (check.files or missing or coverage.manifests.of(check)):
            unattested.append((check, objection))
    evidence = tuple(sorted((name, sha256(manifest)) for name, manifest in manifests.items()))
    attesters = _attesters(coverage, attested)
    reviews = [*coverage.archive.reviews()]
    counted = tally(reviews, evidence, attesters)
    return UnderReview(review, evidence, attested, unattested, attesters, counted, not reviews)


def _judged(coverage: Coverage, review: Check) -> Iterator[Check]:
    plan = coverage.plan
    phases = [phase.id for phase in plan.flow.through(review.phase)]
    scripts = (task.check for task in plan.tasks.values() if not task.check.has_inputs)
    checks = (*coverage.attestable, *scripts)
    return (check for check in checks if check.phase in phases and check.traits.is_reviewed)


def _attesters(coverage: Coverage, attested: list[tuple[Check, Stored]]) -> list[Person]:
    ml, root = coverage.policy.ml, coverage.policy.project.root
    made = chain(paths_at(ml, "model"), *predicted_files(ml).values())
    places = [Pattern(root, path) for path in made]
    makers = [
        stored
        for check, stored in attested
        if any(place.overlaps(pattern) for place in places for pattern in check.patterns.values())
    ]
    newest = max((stored.attestation.at for _, stored in attested), default=None)
    return [it.person for it in makers or (s for _, s in attested if s.attestation.at == newest)]
