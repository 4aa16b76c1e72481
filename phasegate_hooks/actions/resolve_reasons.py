"""Mending phases.yml where two branches have both put a reason on record."""

from phasegate_hooks.actions.partial_commit import Files
from phasegate_hooks.contract.layout import PHASES
from phasegate_hooks.git import conflicts
from phasegate_hooks.inputs.documents import parse_document
from phasegate_hooks.parsing.supersedes import with_entry
from phasegate_hooks.project.project import Project


def joined_reasons(project: Project) -> Files:
    """Only if one side did nothing but add entries, so that no edit of anyone's is lost."""
    repo, path = project.subject.repo, project.files[PHASES]
    blobs = conflicts.staged_blobs(repo, path)
    # A file that can be read has been mended by hand, and only not staged yet.
    if project.flow or len(blobs) < 3:
        return {}
    base, ours, theirs = (repo.objects.read(blobs[stage]) for stage in (1, 2, 3))
    entries = {}
    for data in (base, ours, theirs):
        if not (document := parse_document(repo.store, PHASES, path, data)).value:
            return {}
        entries[data] = document.untyped.get("supersedes", [])
    for adding, other in ((theirs, ours), (ours, theirs)):
        added = [entry for entry in entries[adding] if entry not in entries[base]]
        if _with_entries(base, added) == adding:
            new = [entry for entry in added if entry not in entries[other]]
            if joined := _with_entries(other, new):
                return {path: joined}
    return {}


def _with_entries(data: bytes | None, entries: list[dict[str, str]]) -> bytes | None:
    for entry in entries:
        data = data and with_entry(data, entry)
    return data
