"""The `review` check: has a second person approved the evidence as it was attested?"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from phasegate_hooks.attestations.archive import Stored
from phasegate_hooks.attestations.coverage import Coverage
from phasegate_hooks.attestations.manifests import settings_of
from phasegate_hooks.basics.paths import project_path
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.attestation import Person, sha256
from phasegate_hooks.contract.check_inputs import DATA_KEYS, sources
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.keys import Document
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.ml_keys import paths_at, predicted_files, without_blanks
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.rules.attestations import overlap
from phasegate_hooks.rules.review import Evidence, ReviewTally, tally


class UnderReview(NamedTuple):
    check: Check
    current: Evidence
    attested: list[tuple[Check, Stored]]
    unattested: list[tuple[Check, Reason]]
    attesters: list[Person]
    """Those whose approval does not count."""
    tally: ReviewTally
    is_first: bool
    """Nobody has ever reviewed this project, so there may be nobody to ask."""
    way_on: Reason | None
    """How to attest what is unattested."""

    @property
    def evidence(self) -> tuple[tuple[str, str], ...]:
        return self.current.manifests

    @property
    def open_problems(self) -> tuple[tuple[str, str], ...]:
        return tuple((by.name, text) for it, by, _ in self.tally.open for text in it.problems)

    @property
    def objection(self) -> Reason | None:
        """Why the check does not pass."""
        assert self.check.builtin
        phase, wanted = self.check.phase, self.check.builtin.to_json()["options"]["approvals"]
        if self.unattested:
            names, why = [check.label for check, _ in self.unattested], self.unattested[0][1]
            return Why.NOT_READY_FOR_REVIEW(phase=phase, names=names, why=why, way_on=self.way_on)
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
    manifests: dict[Check, Manifest] = {}
    attested, unattested = [], []
    for check in _judged(coverage, review):
        if not check.has_inputs:
            manifests[check] = coverage.manifests.of(check)
            continue
        missing = coverage.missing(check)
        stored, objection = coverage.match(check, missing)
        if stored:
            attested.append((check, stored))
            manifests[check] = stored.attestation.content
        elif objection and (check.files or missing or coverage.manifests.of(check)):
            unattested.append((check, objection))
    substance = {check: _substance(coverage, check, whole) for check, whole in manifests.items()}
    evidence = Evidence(_digests(manifests), sha256(_digests(substance)))
    attesters = _attesters(coverage, attested)
    reviews = [*coverage.archive.reviews()]
    counted = tally(reviews, evidence, attesters)
    way_on = coverage.way_on(review) if unattested else None
    return UnderReview(
        review, evidence, attested, unattested, attesters, counted, not reviews, way_on
    )


def _digests(manifests: dict[Check, Manifest]) -> tuple[tuple[str, str], ...]:
    named = {check.prefix or f"artifacts of {check.phase}": m for check, m in manifests.items()}
    return tuple(sorted((name, sha256(manifest)) for name, manifest in named.items()))


def _substance(coverage: Coverage, check: Check, manifest: Manifest) -> Manifest:
    """Without what only tells how the model was made: its code, its record and its capture.

    Those checks must still pass. Of a script, nobody knows which inputs decide what it measures.
    """
    if not check.builtin:
        return manifest
    # Its settings say all that its file does, without the comments.
    kept = [resource for resource in manifest if resource.name not in check.files]
    if not check.traits.reads_records and not check.traits.reads_capture:
        return tuple(kept)
    ml = without_blanks(coverage.policy.ml)
    named = (*sources({}, ml).required, *paths_at(ml, *DATA_KEYS), *_made(ml))
    paths = [project_path(path) for path in named if path]
    files = [file for file in kept if file.algorithm != "settings"]
    judged = (file for file in files if any(overlap(check.root, file.name, p) for p in paths))
    # The attested digest of its settings also covers the names of the code's files.
    return (*judged, Resource("its settings", "settings", sha256(settings_of(check.builtin))))


def _made(ml: Document) -> Iterator[str]:
    return chain(paths_at(ml, "model"), *predicted_files(ml).values())


def _judged(coverage: Coverage, review: Check) -> Iterator[Check]:
    plan = coverage.plan
    phases = [phase.id for phase in plan.flow.through(review.phase)]
    scripts = (task.check for task in plan.tasks.values() if not task.check.has_inputs)
    checks = (*coverage.attestable, *scripts)
    return (check for check in checks if check.phase in phases and check.traits.is_reviewed)


def _attesters(coverage: Coverage, attested: list[tuple[Check, Stored]]) -> list[Person]:
    ml, root = coverage.policy.ml, coverage.policy.project.root
    places = [Pattern(root, path) for path in _made(ml)]
    makers = [
        (check, stored)
        for check, stored in attested
        if any(place.overlaps(pattern) for place in places for pattern in check.patterns.values())
    ]
    if not makers:
        newest = max((stored.attestation.at for _, stored in attested), default=None)
        return [stored.person for _, stored in attested if stored.attestation.at == newest]
    people = [stored.person for _, stored in makers]
    if all(map(people[0].is_same, people)):
        return people
    # Or else a teammate who trains the same bytes again would leave nobody to approve them.
    originals = [stored.person for check, stored in makers if not _repeats(coverage, check, stored)]
    return originals or people


def _repeats(coverage: Coverage, check: Check, stored: Stored) -> bool:
    """Did someone else attest the same bars, data, model and predictions first?"""
    substance = _substance(coverage, check, stored.attestation.content)
    for earlier in coverage.archive.earlier(check):
        if _substance(coverage, check, earlier.attestation.content) == substance:
            return not earlier.person.is_same(stored.person)
    return False
