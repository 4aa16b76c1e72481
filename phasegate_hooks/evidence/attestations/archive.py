"""The attestations and reviews that a subject holds, each with the person who vouches for it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from phasegate_hooks.contract.attestation import (
    Attestation,
    Person,
    Review,
    attestation_path,
)
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.layout import (
    ATTESTATION,
    EVIDENCE_FOLDER,
    KIB,
    REVIEW,
    REVIEWS_FOLDER,
    Format,
    join,
)
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.evidence.attestations.signatures import Signers
from phasegate_hooks.evidence.documents import Document, Documents
from phasegate_hooks.git.subjects import Subject, Tree
from phasegate_hooks.rules.attestations import AttestationPolicy
from phasegate_hooks.rules.review import Judgement

LARGEST_SIGNATURE = 64 * KIB


class Stored(NamedTuple):
    """An attestation that counts, whether or not it holds."""

    attestation: Attestation
    person: Person


class Archive:
    def __init__(self, subject: Subject, policy: AttestationPolicy, documents: Documents) -> None:
        self._subject = subject
        self._policy = policy
        self._documents = documents
        self._found: dict[str, Stored | Reason] = {}

    @cached_property
    def signers(self) -> Signers:
        """From what the subject builds on, so that a change cannot admit its own signer."""
        subject, root = self._subject, self._policy.project.root
        base = subject.repo.objects.commit(self._policy.base or subject.commit or "HEAD")
        earlier = Signers.of(Tree.of(subject.repo, base), root) if base else Signers(None)
        return earlier if earlier.are_required else Signers.of(subject, root)

    def attestation(self, check: Check) -> Stored | Reason:
        """Or why there is none that counts."""
        if (path := attestation_path(check)) not in self._found:
            document = self._documents.load(self._subject, ATTESTATION, path)
            self.put(check, document, self._signature(path))
        return self._found[path]

    def has(self, check: Check) -> bool:
        return self._subject.exists(attestation_path(check))

    def put(self, check: Check, document: Document, signature: bytes | None) -> None:
        """Take this for what the subject holds."""
        self._found[attestation_path(check)] = self._vouched(check, document, signature)

    def reviews(self) -> Iterator[Judgement]:
        project = self._policy.project
        for path, document in stored(self._documents, self._subject, project.root, REVIEW):
            review = Review.from_json(document.value) if document.value else None
            if review and review.project.is_of(project):
                signature = self._signature(path)
                if person := self._person(document, signature, review.by, review.at):
                    yield Judgement(review, person)

    def _vouched(self, check: Check, document: Document, sig: bytes | None) -> Stored | Reason:
        path = attestation_path(check)
        if document.problems:
            return Why.ATTESTATION_INVALID(problem=document.problems[0])
        if not document.exists:
            return Why.NEVER_ATTESTED()
        found = Attestation.from_json(document.value)
        is_its_own = found.check == check.prefix and (check.prefix or found.phase == check.phase)
        if not is_its_own or not found.project.is_of(self._policy.project):
            return Why.ATTESTATION_MISPLACED(path=path)
        person = self._person(document, sig, found.by, found.at)
        return Stored(found, person) if person else Why.ATTESTATION_UNSIGNED(path=path)

    def _person(self, document: Document, sig: bytes | None, by: str, at: str) -> Person | None:
        return self.signers.person_for(document.value, sig, by, at, self._documents.store)

    def _signature(self, path: str) -> bytes | None:
        return self._subject.read(f"{path}.sig", LARGEST_SIGNATURE)


def stored(
    documents: Documents, subject: Subject, root: str, format: Format
) -> Iterator[tuple[str, Document]]:
    """Every attestation or every review of a project, by its path."""
    folder = join(root, REVIEWS_FOLDER if format == REVIEW else EVIDENCE_FOLDER)
    for name in sorted(subject.file_names(folder)):
        if name.endswith(".json"):
            yield (path := f"{folder}/{name}"), documents.load(subject, format, path)


def malformed(documents: Documents, subject: Subject, root: str) -> Iterator[Problem]:
    """The first problem of each file: they are written by a program, and never mended by hand."""
    for format, why in ((ATTESTATION, Why.BAD_ATTESTATION), (REVIEW, Why.BAD_REVIEW)):
        for _, document in stored(documents, subject, root, format):
            yield from (it._replace(reason=why(cause=it.reason)) for it in document.problems[:1])
