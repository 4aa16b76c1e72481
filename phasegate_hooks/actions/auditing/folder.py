"""A repository to watch a command in, also where the user has none."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from phasegate_hooks.git import process
from phasegate_hooks.git.repository import NotARepositoryError, Repository
from phasegate_hooks.inputs.programs import is_program


@contextmanager
def repository(here: Path, command: Sequence[str]) -> Iterator[tuple[Repository, bool]]:
    """With whether it is the user's. Any other has its git directory in a temporary folder."""
    try:
        own = Repository.discover(here)
    except NotARepositoryError:
        own = None
    if own:
        with own:
            yield own, True
        return
    with TemporaryDirectory(prefix="phasegate-audit-") as git_dir:
        env = {**os.environ, "GIT_DIR": git_dir, "GIT_WORK_TREE": str(_top(here, command))}
        process.finish(process.start(["init", "--quiet", "--template="], here, env))
        with Repository.discover(here, env) as repo:
            yield repo, False


def _top(here: Path, command: Sequence[str]) -> Path:
    """Only code beneath it counts as the user's, so it holds a script such as ../train.py too."""
    scripts = (here / word for word in command if is_program(word) and not os.path.isabs(word))
    folders = (script.resolve().parent for script in scripts if os.path.isfile(script))
    return Path(os.path.commonpath([here, *folders]))
