"""Attestations and reviews as the files that are committed, signed where git has a key."""

import platform
from collections.abc import Iterable, Mapping
from typing import Any

from phasegate_hooks import __version__
from phasegate_hooks.actions.partial_commit import Files
from phasegate_hooks.attestations.signatures import Signers, sign
from phasegate_hooks.contract.attestation import Person, ProjectId, attestation_path, canonical
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import Draft
from phasegate_hooks.contract.state import now
from phasegate_hooks.git import porcelain
from phasegate_hooks.project.project import Project

ATTRIBUTES = b"# git must never alter or blend these files.\n* -text -merge -filter\n"


class Signer:
    """Whoever runs the command."""

    def __init__(self, project: Project, signers: Signers | None = None) -> None:
        self._project = project
        self._signers = signers or Signers.of(project.subject, project.root)
        self.identity = porcelain.committer(project.subject.repo) or ""
        self.at = now()
        self.person: Person | None = None
        """Known once something has been signed."""

    def attestations(self, drafts: Iterable[Draft], project: ProjectId) -> Files:
        versions = (("phasegate", __version__), ("python", platform.python_version()))
        return self.documents(
            {
                attestation_path(draft.check): draft.attestation._replace(
                    project=project, by=self.identity, at=self.at, versions=versions
                ).to_json()
                for draft in drafts
            }
        )

    def documents(self, values: Mapping[str, Any]) -> Files:
        """Each after its signature, so that a crash never leaves one without."""
        messages = [*map(canonical, values.values())]
        signatures = self.signatures(messages)
        subject = self._project.subject
        files: dict[str, bytes | None] = {}
        for path, message, signature in zip(values, messages, signatures, strict=True):
            if not subject.exists(attributes := f"{path.rpartition('/')[0]}/.gitattributes"):
                files[attributes] = ATTRIBUTES
            if signature or subject.exists(f"{path}.sig"):
                files[f"{path}.sig"] = signature
            files[path] = message
        return files

    def signatures(
        self, messages: list[bytes], signers: Signers | None = None
    ) -> list[bytes | None]:
        """Refuses where they would not count."""
        signatures = sign(self._project.subject.repo, messages)
        if messages:
            self.require_listed(signers or self._signers, messages[0], signatures[0])
        return signatures

    def require_listed(self, signers: Signers, message: bytes, signature: bytes | None) -> None:
        self.person = signers.person(message, signature, self.identity, self.at)
        if not self.person:
            self.require_namespace(signers, message, signature)
            why = Why.KEY_NOT_LISTED() if signature else Why.NO_SIGNING_KEY()
            raise RefusalError(Code.SIGNATURE, why)

    def require_namespace(self, signers: Signers, message: bytes, signature: bytes | None) -> None:
        signed = message, signature, self.identity, self.at
        if not signers.person(*signed) and signers.in_any_namespace().person(*signed):
            raise RefusalError(Code.SIGNATURE, Why.KEY_FOR_GIT_ALONE())
