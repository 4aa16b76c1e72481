"""The commands that change the user's repository, through GitPython.

Only its `git` command wrapper is used. Its object and index layers neither sign nor run the
hooks as git does, and fail on SHA-256, reftable and newer index formats.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.git import process
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository


class StillStagedError(GitError):
    """git neither committed new files nor took them out of the index again, as on a full disk."""


def attempt(folder: Path, *args: str, env: Mapping[str, str] | None = None) -> tuple[bool, str]:
    """Run git as the user would: whether it succeeded, and all that it and its hooks said."""
    # Without git, importing GitPython raises. By now our own plain message has been given.
    from git import Git

    # Editors set this, and then the magic in our pathspecs would be taken for part of the name.
    env = {"GIT_LITERAL_PATHSPECS": "0", **(env or {})}
    # GitPython sets both to C, and the user's hooks would inherit that. Empty stands for unset.
    env |= {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")}
    status, output, errors = Git(folder).execute(
        ["git", *args], with_extended_output=True, with_exceptions=False, env=env
    )
    return status == 0, "\n".join(filter(None, (output, errors)))


def run(folder: Path, *args: str) -> str:
    succeeded, said = attempt(folder, *args)
    if not succeeded:
        step = WayOn("Mend that and try again; start with", "git status")
        raise GitError(f"git {args[0]} failed: {said}", step)
    return said


def committer(repo: Repository) -> str | None:
    """`Name <email>`, or None where git would refuse to commit for want of one."""
    succeeded, identity = attempt(repo.root, "var", "GIT_COMMITTER_IDENT")
    return identity[: identity.index(">") + 1] if succeeded else None


def require_committable(repo: Repository, path: str, *instead: WayOn | Reason) -> None:
    """Refuse what `git commit --only` would fail on, or do harm in."""
    if operation := repo.operation_in_progress():
        # git status shows no sign of a squash, and undoing its changes by hand does not end it.
        given_up = (
            [WayOn("Or, if you gave it up", "git reset")] if operation == "squash merge" else []
        )
        message = f"a {operation} is in progress"
        raise GitError(message, WayOn("Finish it", "git status"), *given_up, *instead)
    if not repo.branch():
        message = "HEAD is detached, so the commit would be on no branch"
        raise GitError(message, WayOn("Make a branch", "git switch -c NAME"), *instead)
    if not committer(repo):
        raise GitError(
            "git does not know who you are, so it cannot sign off",
            WayOn("Give your name", 'git config user.name "Your Name"'),
            WayOn("And your address", "git config user.email you@example.com"),
            *instead,
        )
    if repo.ignored_among([path]):
        rule = repo.text("check-ignore", "--verbose", f"./{path}").partition("\t")[0]
        raise GitError(f"{path} is git-ignored, by {rule}; remove that rule", *instead)


def stage(repo: Repository, *paths: str) -> None:
    """As they are on disk, also if they are gone from there."""
    present = [path for path in paths if os.path.lexists(repo.root / path)]
    if gone := [path for path in paths if path not in present]:
        run(repo.root, "update-index", "--force-remove", "--", *gone)
    run(repo.root, "add", "--force", "--", *map(process.literal, present))


def commit_only(
    repo: Repository, paths: Sequence[str], message: str, env: Mapping[str, str]
) -> str | None:
    """Commit HEAD plus these files, and leave other work as it is. Gives git's words on failure."""
    pathspecs = [*map(process.literal, paths)]
    known = repo.records("ls-files", "-z", "--", *pathspecs)
    new = [process.literal(p) for p in paths if p not in known and os.path.lexists(repo.root / p)]
    with repo.scratch_file() as message_file:
        message_file.write_bytes(message.encode())
        if new:
            run(repo.root, "add", "--force", "--intent-to-add", "--", *new)
        options = ["--signoff", "--cleanup=whitespace", f"--file={message_file}", "--only"]
        command = ["-c", "i18n.commitEncoding=UTF-8", "commit", "--quiet", *options]
        succeeded, said = attempt(repo.root, *command, "--", *pathspecs, env=env)
    if succeeded:
        return None
    complaint = said or "git gave no reason"
    if new and not attempt(repo.root, "reset", "--quiet", "--", *new)[0]:
        raise StillStagedError(complaint)
    return complaint


def index_entries(repo: Repository, path: str) -> bytes:
    return repo.run("ls-files", "-z", "--stage", "--", process.literal(path))


def restore_index_entries(repo: Repository, path: str, entries: bytes) -> None:
    repo.run("update-index", "--force-remove", "--", path)
    repo.run("update-index", "-z", "--index-info", stdin=entries)


def stage_content(repo: Repository, path: str, data: bytes) -> None:
    """Put this in the index, whatever the file on disk holds."""
    blob = repo.run("hash-object", "-w", "--stdin", "--no-filters", stdin=data).decode().strip()
    run(repo.root, "update-index", "--add", "--cacheinfo", "100644", blob, path)
