"""Mending attestations that two branches have both made anew."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.actions.committing import Files
from phasegate_hooks.contract.attestation import attestation_path
from phasegate_hooks.contract.layout import ATTESTATION, EVIDENCE_FOLDER
from phasegate_hooks.git import conflicts
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.inputs.documents import parse_document
from phasegate_hooks.project.gate import coverage_of
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace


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
    """For each in conflict, the newest side that holds. An attestation is never blended."""
    repo = workspace.repo
    unmerged = conflicts.unmerged(repo, project.path(EVIDENCE_FOLDER))
    if not (paths := {path.removesuffix(".sig") for path in unmerged if ".json" in path[-9:]}):
        return
    coverage = coverage_of(workspace, project) if project.settings.attestations else None
    checks = {attestation_path(check): check for check in coverage.attestable} if coverage else {}
    for path in (*(p for p in checks if p in paths), *sorted(paths - checks.keys())):
        sides = {
            s: parse_document(workspace.repo.store, ATTESTATION, path, s[0])
            for s in _sides(repo, path)
        }
        times = {s: d.value["predicate"]["at"] if d.value else "" for s, d in sides.items()}
        newest_first = sorted(sides, key=times.__getitem__, reverse=True)
        for side in newest_first if coverage and (check := checks.get(path)) else ():
            assert coverage
            assert check
            coverage.archive.put(check, sides[side], side.signature)
            if coverage.match(check, coverage.missing(check)).stored:
                yield Kept(path, side, holds=True)
                break
        else:
            yield from (Kept(path, side, holds=False) for side in newest_first[:1])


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
