"""Committing HEAD plus a few files of ours, with all other work left as it is."""

import shlex
from collections.abc import Mapping

from phasegate_hooks.contract.errors import RefusalError, WayOn
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git import porcelain
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.gate import receipt
from phasegate_hooks.project.state_file import StateFile, conflict
from phasegate_hooks.running.environment import RECEIPT

Files = Mapping[str, bytes | None]
"""By repository path, in the order of writing. None deletes."""


def commit_files(
    writer: StateFile, head: Commit, files: Files, before: Files, message: str
) -> Commit:
    """`before` is how the files must stand on disk. If git fails, they go back to that."""
    repo = writer.repo
    planned = Tree.of(repo, head).with_files(files)
    env = {RECEIPT: receipt(head, planned, writer.root)}
    with writer.locked():
        if repo.head() != head:
            raise conflict("HEAD moved meanwhile")
        _write(writer, files, before)
        # Ctrl-C would kill a `cat-file` that is running, and undoing the write needs one.
        repo.objects.close()
        still_staged = False
        try:
            complaint = porcelain.commit_only(repo, [*files], message, env)
        except (GitError, OSError) as error:
            complaint, still_staged = str(error), isinstance(error, porcelain.StillStagedError)
        made = repo.commit("HEAD")
        # git can fail after it has made the commit, and then the files must stay.
        if complaint and any(Tree.of(repo, made).blob_id(p) != planned.blob_id(p) for p in files):
            paths = [*reversed([*files])]
            if still_staged or not _put_back(writer, files, before):
                raise GitError(Why.NOT_PUT_BACK(paths=paths, complaint=complaint))
            step = WayOn("Mend that and try again; see", "git status")
            raise GitError(Why.NOT_COMMITTED(paths=paths, complaint=complaint), step)
    return made


def stage_files(writer: StateFile, files: Files, before: Files) -> None:
    with writer.locked():
        _write(writer, files, before)
        try:
            porcelain.stage(writer.repo, *files)
        except GitError:
            _put_back(writer, files, before)
            raise


def _write(writer: StateFile, files: Files, before: Files) -> None:
    _require_index_unlocked(writer.repo)
    written = {}
    try:
        for path, data in files.items():
            writer.replace(before[path], data, path)
            written[path] = data
    except (RefusalError, OSError):
        _put_back(writer, written, before)
        raise


def _require_index_unlocked(repo: Repository) -> None:
    if (lock := repo.git_dir / "index.lock").exists():
        raise GitError(
            "another git command is running, or one was killed and left its lock",
            WayOn("If none is running, delete it", f"rm {shlex.quote(str(lock))}"),
        )


def _put_back(writer: StateFile, written: Files, before: Files) -> bool:
    """All or none: where a formatter has rewritten one, they stay together for `commit`."""
    try:
        if any(writer.read(path) != data for path, data in written.items()):
            return False
        for path, data in reversed([*written.items()]):
            writer.replace(data, before[path], path)
    except (RefusalError, OSError):
        return False
    return True
