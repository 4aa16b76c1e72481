"""Two more rules against a parent: reviews are kept, and the signers change only by signature."""

from collections.abc import Iterator

from phasegate_hooks.attestations.archive import LARGEST_SIGNATURE, stored
from phasegate_hooks.attestations.signatures import Signers
from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.attestation import ProjectId, canonical
from phasegate_hooks.contract.errors import Code, Problem
from phasegate_hooks.contract.layout import REVIEW, REVIEWS_FOLDER, SIGNERS_FILE
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.state import now
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Subject, Tree
from phasegate_hooks.inputs.documents import load_document
from phasegate_hooks.project.project import Project

_SEARCHED = 1000


def reviews_kept(parent: Tree, origin: str, project: Project) -> Iterator[Problem]:
    """By value, so that a formatter may touch them. One that could not be read may go."""
    repo = project.subject.repo

    def review_in(subject: Subject, path: str) -> tuple[object, bytes | None]:
        return load_document(subject, REVIEW, path).value, _signature(subject, path)

    for old, document in stored(parent, origin, REVIEW):
        folder, _, name = old.rpartition("/")
        path = project.path(join(REVIEWS_FOLDER, name))
        if not document.value or (new := review_in(project.subject, path)) == review_in(
            parent, old
        ):
            continue
        # Putting back what was first committed mends an alteration, and is none.
        first = walks.last_changes(repo, repo.commit(str(parent.commit)), old, _SEARCHED)[-1]
        if not new[0] or new != review_in(Tree.of(repo, first), old):
            reason = Why.REVIEW_ALTERED(commit=parent.commit, folder=folder)
            yield Problem((), reason, Code.INVALID_TRANSITION, path)


def signers_kept(parent: Commit, origin: str, project: Project) -> Iterator[Problem]:
    before = Signers.of(Tree.of(project.subject.repo, parent), origin)
    after = Signers.of(project.subject, project.root)
    if before.are_required and (reason := _why_not_admitted(parent, before, after, project)):
        yield Problem((), reason, Code.INVALID_TRANSITION, project.path(SIGNERS_FILE))


def malformed_signers(project: Project) -> Iterator[Problem]:
    """Once committed, a list that admits nobody could never be changed again."""
    for line in Signers.of(project.subject, project.root).malformed_lines():
        yield Problem((), Why.BAD_SIGNER(), Code.SIGNATURE, project.path(SIGNERS_FILE), line)


def signers_message(project: ProjectId, signers: Signers) -> bytes:
    """What `signers.sig` signs. It names the project, or one signed list would serve for all."""
    return canonical({"project": project.to_json(), "signers": signers.text})


def was_listed_before(project: Project, tip: Commit, signers: Signers) -> bool:
    repo, path = project.subject.repo, project.path(SIGNERS_FILE)
    commits = walks.last_changes(repo, tip, path, _SEARCHED)
    return any(Signers.of(Tree.of(repo, c), project.root).text == signers.text for c in commits)


def _why_not_admitted(
    parent: Commit, before: Signers, after: Signers, project: Project
) -> Reason | None:
    if after.text == before.text or _comes_from_other_side(parent, before, after, project):
        return None
    if after.text is None:
        return Why.SIGNERS_DELETED()
    subject = project.subject
    at = walks.commit_time(subject.repo, subject.commit) if subject.commit else now()
    signature = _signature(subject, project.path(SIGNERS_FILE))
    if not before.person(signers_message(project.id, after), signature, "", at):
        return Why.SIGNERS_UNSIGNED()
    # An old list with its old signature would bring back a key that has been taken out.
    return Why.SIGNERS_REPLAYED() if was_listed_before(project, parent, after) else None


def _comes_from_other_side(
    parent: Commit, before: Signers, after: Signers, project: Project
) -> bool:
    """Does a merge take the list from another parent, where this one has left it alone?"""
    subject, repo = project.subject, project.subject.repo

    def list_at(commit: Commit) -> str | None:
        return Signers.of(Tree.of(repo, commit), project.root).text

    own = repo.commit(subject.commit) if subject.commit else None
    parents = walks.parents(repo, own) if own else repo.parents_of_next_commit()
    return parent in parents and any(
        list_at(other) == after.text
        and {*map(list_at, walks.bases(repo, walks.Range(other, (parent.oid,))))} == {before.text}
        for other in parents
        if other != parent
    )


def _signature(subject: Subject, path: str) -> bytes | None:
    data = subject.read(f"{path}.sig", LARGEST_SIGNATURE)
    return data and data.replace(b"\r\n", b"\n").strip() + b"\n"
