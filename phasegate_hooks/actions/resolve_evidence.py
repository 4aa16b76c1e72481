"""Mending attestations that two branches have both made anew."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.actions.partial_commit import Files
from phasegate_hooks.contract.attestation import Attestation, attestation_path
from phasegate_hooks.contract.layout import ATTESTATION, EVIDENCE_FOLDER
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.git import conflicts
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.inputs.documents import LoadedDocument, parse_document
from phasegate_hooks.project.gate import coverage_of
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.attestations import lag
from phasegate_hooks.rules.occasion import Occasion


class MergeSide(NamedTuple):
    attestation: bytes
    signature: bytes | None


class Kept(NamedTuple):
    path: str
    side: MergeSide
    holds: bool

    @property
    def files(self) -> Files:
        return {f"{self.path}.sig": self.side.signature, self.path: self.side.attestation}


def choose(workspace: Workspace, project: Project) -> Iterator[Kept]:
    """One whole side of each that is in conflict. An attestation is never blended."""
    unmerged = conflicts.unmerged(workspace.repo, project.path(EVIDENCE_FOLDER))
    if not (paths := {path.removesuffix(".sig") for path in unmerged if ".json" in path[-9:]}):
        return
    coverage = None
    if project.settings.attestations:
        coverage = coverage_of(workspace, project, occasion=Occasion.REVIEW)
    checks = {attestation_path(check): check for check in coverage.attestable} if coverage else {}
    for path in (*(p for p in checks if p in paths), *sorted(paths - checks.keys())):
        candidates = _with_newest_data(workspace.repo, path)
        for side, document in candidates:
            if coverage and (check := checks.get(path)):
                coverage.archive.put(check, document, side.signature)
                if coverage.match(check, coverage.missing(check)).stored:
                    yield Kept(path, side, holds=True)
                    break
        else:
            yield from (Kept(path, side, holds=False) for side, _ in candidates[:1])


def _with_newest_data(repo: Repository, path: str) -> list[tuple[MergeSide, LoadedDocument]]:
    """The latest first. A branch may have attested later, and on data that main has replaced."""

    def parsed(data: bytes) -> LoadedDocument:
        return parse_document(repo.store, ATTESTATION, path, data)

    def data_in(document: LoadedDocument) -> list[Resource]:
        return [*Attestation.from_json(document.value).data.values()] if document.value else []

    def time_of(side: MergeSide) -> str:
        return str(sides[side].value["predicate"]["at"]) if sides[side].value else ""

    sides = {side: parsed(side.attestation) for side in _sides(repo, path)}
    blob = conflicts.staged_blobs(repo, path).get(1)
    base = data_in(parsed(repo.objects.read(blob))) if blob else []
    lags = {
        side: max(lag(data_in(own), data_in(other), base) for other in sides.values())
        for side, own in sides.items()
    }
    newest = [side for side in sides if lags[side] == min(lags.values())]
    return [(side, sides[side]) for side in sorted(newest, key=time_of, reverse=True)]


def _sides(repo: Repository, path: str) -> Iterator[MergeSide]:
    """Where only one side signed, git has merged the signature as if it were both sides'."""
    attestations, signatures = (conflicts.staged_blobs(repo, p) for p in (path, f"{path}.sig"))
    ours = Tree.of(repo, repo.commit("HEAD")).blob_id(f"{path}.sig")
    theirs = signatures.get(3) or (signatures.get(0) if signatures.get(0) != ours else None)
    for stage, signature in ((2, ours), (3, theirs)):
        if blob := attestations.get(stage) or attestations.get(0):
            yield MergeSide(
                repo.objects.read(blob), repo.objects.read(signature) if signature else None
            )
