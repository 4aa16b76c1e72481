"""Joining the lists of signers of two branches, and signing the result."""

from phasegate_hooks.actions.partial_commit import Files
from phasegate_hooks.actions.signing import Signer
from phasegate_hooks.attestations.signatures import Signers
from phasegate_hooks.contract.layout import MIB, SIGNERS_FILE
from phasegate_hooks.git import conflicts
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.evidence_history import signers_kept, signers_message
from phasegate_hooks.project.project import Project


def joined(project: Project) -> Files:
    """The list and its signature, if git has merged them into something that no signer signed."""
    repo, path = project.subject.repo, project.path(SIGNERS_FILE)
    if not repo.operation_in_progress() or (data := project.subject.read(path, MIB)) is None:
        return {}
    parents = repo.parents_of_next_commit()
    is_unsigned = any(any(signers_kept(parent, project.root, project)) for parent in parents)
    if not is_unsigned and not {path, f"{path}.sig"} & conflicts.unmerged(repo, project.root):
        return {}
    if b"\n=======" in data:
        blobs = conflicts.staged_blobs(repo, path)
        base, ours, theirs = (
            repo.objects.read(blobs[n]).splitlines() if n in blobs else [] for n in (1, 2, 3)
        )
        # A key that either side has taken out stays out.
        kept = (it for it in (*ours, *theirs) if it not in base or (it in ours and it in theirs))
        data = b"".join(line + b"\n" for line in dict.fromkeys(kept))
    message = signers_message(project.id, Signers.parse(data))
    signer = Signer(project)
    (signature,) = signer.signatures([message], Signers(None))
    for parent in parents:
        signer.require_listed(Signers.of(Tree.of(repo, parent), project.root), message, signature)
    return {f"{path}.sig": signature, path: data}
