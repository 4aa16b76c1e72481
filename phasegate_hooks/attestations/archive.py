"""The attestations and reviews that a subject holds, each with the person who vouches for it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from phasegate_hooks.attestations.signatures import Signers
from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.attestation import Attestation, Person, Review, attestation_path
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.layout import (
    ATTESTATION,
    EVIDENCE_FOLDER,
    KIB,
    REVIEW,
    REVIEWS_FOLDER,
    Format,
)
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.git import walks
from phasegate_hooks.git.subjects import Subject, Tree
from phasegate_hooks.inputs.documents import LoadedDocument, load_document
from phasegate_hooks.rules.attestations import AttestationPolicy
from phasegate_hooks.rules.review import Judgement

LARGEST_SIGNATURE = 64 * KIB
VERSIONS_SEARCHED = 50
_VERSIONS_OF_A_REVIEW = 1000


class Stored(NamedTuple):
    """An attestation that counts, whether or not it holds."""

    attestation: Attestation
    person: Person


class Archive:
    def __init__(self, subject: Subject, policy: AttestationPolicy) -> None:
        self._subject = subject
        self._policy = policy
        self._found: dict[str, Stored | Reason] = {}

    @cached_property
    def _base(self) -> Tree | None:
        repo = self._subject.repo
        base = repo.objects.commit(self._policy.base or self._subject.commit or "HEAD")
        return Tree.of(repo, base) if base else None

    @cached_property
    def _lists(self) -> list[Signers]:
        """A change cannot admit its own signer, and at once loses one that it removes."""
        subjects = filter(None, (self._base, self._subject))
        lists = {it.text: it for it in (Signers.of(s, self._policy.project.root) for s in subjects)}
        return [it for it in lists.values() if it.are_required] or [Signers(None)]

    def attestation(self, check: Check) -> Stored | Reason:
        """The attestation that counts, or the reason why none does."""
        if (path := attestation_path(check)) not in self._found:
            document = load_document(self._subject, ATTESTATION, path)
            self.put(check, document, self._signature(path))
        return self._found[path]

    def earlier(self, check: Check) -> list[Stored]:
        """The last versions of its attestation that count, oldest first."""
        repo, path = self._subject.repo, attestation_path(check)
        tip = repo.objects.commit(self._subject.commit or "HEAD")
        commits = walks.last_changes(repo, tip, path, VERSIONS_SEARCHED) if tip else []
        versions = []
        for tree in (Tree.of(repo, commit) for commit in reversed(commits)):
            signature = tree.read(f"{path}.sig", LARGEST_SIGNATURE)
            versions.append(self._vouched(check, load_document(tree, ATTESTATION, path), signature))
        return [version for version in versions if isinstance(version, Stored)]

    def has(self, check: Check) -> bool:
        return self._subject.exists(attestation_path(check))

    def put(self, check: Check, document: LoadedDocument, signature: bytes | None) -> None:
        """Take this for what the subject holds."""
        self._found[attestation_path(check)] = self._vouched(check, document, signature)

    def reviews(self) -> Iterator[Judgement]:
        project = self._policy.project
        for path, document in stored(self._subject, project.root, REVIEW):
            review = Review.from_json(document.value) if document.value else None
            if not review or not review.project.is_of(project):
                continue
            signed = document.value, self._signature(path), review.by, review.at
            if person := self._person(self._lists, *signed):
                yield Judgement(review, person)
                continue
            # A review outlasts its key's place in the list. An approval must have landed first.
            stays = review.verdict == "reject" or (self._base and self._base.exists(path))
            if stays and (person := self._person(self._lists_when_added(path), *signed)):
                yield Judgement(review, person, is_listed=False)

    def _lists_when_added(self, path: str) -> list[Signers]:
        repo, root = self._subject.repo, self._policy.project.root
        tip = repo.objects.commit(self._subject.commit or "HEAD")
        if not tip or not (changes := walks.last_changes(repo, tip, path, _VERSIONS_OF_A_REVIEW)):
            return self._lists
        before = walks.parents(repo, changes[-1])[:1] or changes[-1:]
        return [Signers.of(Tree.of(repo, commit), root) for commit in before]

    def _vouched(
        self, check: Check, document: LoadedDocument, sig: bytes | None
    ) -> Stored | Reason:
        path = attestation_path(check)
        if document.problems:
            return Why.ATTESTATION_INVALID(problem=document.problems[0])
        if not document.exists:
            return Why.NEVER_ATTESTED()
        found = Attestation.from_json(document.value)
        is_its_own = found.check == check.prefix and (check.prefix or found.phase == check.phase)
        if not is_its_own or not found.project.is_of(self._policy.project):
            return Why.ATTESTATION_MISPLACED(path=path)
        person = self._person(self._lists, document.value, sig, found.by, found.at)
        return Stored(found, person) if person else Why.ATTESTATION_UNSIGNED(path=path)

    def _person(
        self, lists: list[Signers], value: object, signature: bytes | None, by: str, at: str
    ) -> Person | None:
        store = self._subject.repo.store
        people = [signers.person_for(value, signature, by, at, store) for signers in lists]
        return people[0] if all(people) else None

    def _signature(self, path: str) -> bytes | None:
        return self._subject.read(f"{path}.sig", LARGEST_SIGNATURE)


def stored(subject: Subject, root: str, format: Format) -> Iterator[tuple[str, LoadedDocument]]:
    """Every attestation or every review of a project, by its path."""
    folder = join(root, REVIEWS_FOLDER if format == REVIEW else EVIDENCE_FOLDER)
    for name in sorted(subject.file_names(folder)):
        if name.endswith(".json"):
            yield (path := f"{folder}/{name}"), load_document(subject, format, path)


def malformed(subject: Subject, root: str) -> Iterator[Problem]:
    """The first problem of each file: they are written by a program, and never mended by hand."""
    for format, why in ((ATTESTATION, Why.BAD_ATTESTATION), (REVIEW, Why.BAD_REVIEW)):
        for _, document in stored(subject, root, format):
            for problem in document.problems[:1]:
                if problem.needs_newer_release:
                    yield problem
                else:
                    yield problem._replace(reason=why(cause=problem.reason))
