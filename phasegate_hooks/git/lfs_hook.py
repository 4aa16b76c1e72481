"""Git LFS uploads from the pre-push hook, and installs none where it finds another."""

import os
import subprocess

from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.git.hooks import hooks_for
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository


def has_objects(repo: Repository) -> bool:
    storage = repo.common_dir / repo.config.get("lfs.storage", ["lfs"])[-1]
    is_set_up = any(key.startswith("filter.lfs.") for key in repo.config)
    return is_set_up and any((storage / "objects").glob("??"))


def is_in_use(repo: Repository) -> bool:
    attributes = repo.root / ".gitattributes"
    return has_objects(repo) or (attributes.is_file() and b"filter=lfs" in attributes.read_bytes())


def is_installed(repo: Repository) -> bool:
    return any(hook.runs(r"\blfs\W+(pre-)?push") for hook in hooks_for(repo, "pre-push"))


def upload(remote: str, url: str, refs: str) -> None:
    """As its own hook would, with the user's terminal for progress and passwords."""
    command = ["git", "lfs", "pre-push", remote, url]
    if subprocess.run(command, input=os.fsencode(refs), check=False).returncode:
        raise GitError(
            "Git LFS did not upload its objects, and the commits are of no use without them",
            WayOn("Mend what it says above, and push again; to see its settings", "git lfs env"),
        )


def install(repo: Repository) -> None:
    """It writes pre-push first, and stops with 2 at any hook that is someone else's."""
    repo.run("lfs", "update", ok=(0, 1, 2))
