"""A repository to watch a command in, also where the user has none."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from phasegate_hooks.git import process
from phasegate_hooks.git.repository import NotARepositoryError, Repository
from phasegate_hooks.inputs.programs import is_program
from phasegate_hooks.watching.mentions import Mentions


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
    """It has to hold the code and the data, also where those are ../train.py or ../data/all.csv."""
    scripts = [word for word in command if is_program(word)]
    named = Mentions((here / script for script in scripts), ()).quoted_paths()
    files = (here / path for path in (*scripts, *named) if not os.path.isabs(path))
    folders = (os.path.dirname(os.path.normpath(file)) for file in files if os.path.isfile(file))
    return Path(os.path.commonpath([here, *folders]))
