"""The two sides of a file that git is merging."""

from phasegate_hooks.git import process
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree

_OTHER_HEADS = {"merge": "MERGE_HEAD", "cherry-pick": "CHERRY_PICK_HEAD", "rebase": "REBASE_HEAD"}


def staged_blobs(repo: Repository, path: str) -> dict[int, str]:
    """Blob ids by stage: 0 without a conflict, else 2 for ours and 3 for theirs."""
    records = repo.records("ls-files", "-z", "--stage", "--", process.literal(path))
    return {int(record.split()[2]): record.split()[1] for record in records}


def sides(repo: Repository, path: str) -> list[str] | None:
    """The blob of each side that has the file, or None if nothing is being merged."""
    stages = staged_blobs(repo, path)
    if stages and 0 not in stages:
        return [stages[stage] for stage in (2, 3) if stage in stages]
    # The conflict may have been staged already, or git may have merged the text by itself.
    other_head = _OTHER_HEADS.get(repo.operation_in_progress() or "")
    if not other_head or not (other := repo.objects.commit(other_head)):
        return None
    theirs = Tree.of(repo, other).blob_id(path)
    if other_head != "MERGE_HEAD" and other.parents:
        before = Tree.of(repo, repo.commit(other.parents[0])).blob_id(path)
        if before == theirs:
            return None  # The commit that is being replayed leaves the file alone.
    return [*filter(None, (Tree.of(repo, repo.commit("HEAD")).blob_id(path), theirs))]


def unmerged(repo: Repository, folder: str) -> set[str]:
    listed = repo.run("ls-files", "-z", "--unmerged", "--", process.literal(folder))
    return {record.partition("\t")[2] for record in process.split(listed)}
