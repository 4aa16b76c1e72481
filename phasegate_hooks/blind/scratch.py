"""The folder in which a blind run happens: the project as it was before the first run."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from phasegate_hooks.basics.paths import folders_above, is_within, join
from phasegate_hooks.contract.captures import CAPTURED_FOLDER
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.inputs.filesystem import is_tool_folder
from phasegate_hooks.watching.ledger import Ledger
from phasegate_hooks.watching.runs import Run

_LIKE_A_CACHE = re.compile(r"(?i)cache|checkpoint|ckpt")
# A pretrained model that the first run downloaded holds nothing of its labels.
_FROM_A_HUB = re.compile(
    r"[\\/](models|datasets)--[^\\/]+[\\/](blobs|snapshots|refs|\.no_exist)[\\/]"
)


class Contents:
    """Every path here starts at the top of the repository."""

    def __init__(self, repo: Repository, runs: Sequence[Run], declared: Sequence[str]) -> None:
        """`declared` are the files that the records name as inputs."""
        self._repo, self._runs, self._top = repo, runs, repo.root
        self._tracked = {*repo.records("ls-files", "-z")}
        self.made = {file for run in runs for file in _made_by(run)}
        """By absolute path, what the runs wrote."""
        self.caches = {*self._caches()} - self.made
        """By absolute path, what they read of their own earlier outputs."""
        self.shared = [*self._environments()]
        self._declared = declared

    def copy_to(self, scratch: Path) -> None:
        scratch.mkdir()
        # So that a tool which looks upwards for the repository stops here.
        env = self._repo.detached_environment(os.environ)
        subprocess.run(["git", "init", "--quiet", "--template=", scratch], env=env, check=False)
        created = {path for run in self._runs for path in run.paths("made-folder")}
        outputs = (path for run in self._runs for path in run.written)
        for folder in sorted({folder for path in outputs for folder in folders_above(path)}):
            if created.isdisjoint((folder, *folders_above(folder))):
                (scratch / folder).mkdir(parents=True, exist_ok=True)
        for path in self.shared:
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                (scratch / path).symlink_to(self._top / path, target_is_directory=True)
        for path in self._inputs():
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self._top / path, scratch / path)

    def _inputs(self) -> Iterator[str]:
        paths = {*self._tracked, *self._declared}
        for run in self._runs:
            paths |= {*run.paths("read"), *run.opened, *self._in_listed(run), *self._named(run)}
        left_out = (".git", *self.shared, join(self._runs[-1].root, CAPTURED_FOLDER))
        hidden = self.made | self.caches
        for path in sorted(paths):
            is_input = str(self._top / path) not in hidden and os.path.isfile(self._top / path)
            if is_input and not any(is_within(path, folder) for folder in left_out):
                yield path

    def _in_listed(self, run: Run) -> Iterator[str]:
        """A script may go by the names alone."""
        above_code = {folder for path in run.paths("code") for folder in folders_above(path)}
        for folder in run.paths("listed") - above_code - {"", run.root}:
            with suppress(OSError):
                yield from (join(folder, name) for name in os.listdir(self._top / folder))

    def _named(self, run: Run) -> Iterator[str]:
        """For a program that cannot be watched: its script or its Makefile."""
        for word in (*run.command, "Makefile"):
            path = os.path.normpath(os.path.join(run.root, run.start, word)).replace(os.sep, "/")
            if not os.path.isabs(path) and not is_within(path, ".."):
                yield path

    def _caches(self) -> Iterator[str]:
        """They hold what was computed with the true labels."""
        ledger, names = Ledger(self._repo, self._runs[-1].root), {run.name for run in self._runs}
        for run in self._runs:
            readers = dict(run.notes["reader"])
            for file, *_ in run.notes["read"]:
                path, making = run.relative(file), ledger.maker_of(file)
                is_stray = path and path not in self._tracked and _LIKE_A_CACHE.search(path)
                is_own = making and making.record.name in names and path not in run.notebooks
                if is_own or readers.get(file) == "joblib" or (is_stray and file[-3:] != ".py"):
                    yield file

    def _environments(self) -> Iterator[str]:
        """They work only where they were made, and are too large to copy."""
        for folder in {"", self._runs[-1].root}:
            for name in os.listdir(self._top / folder):
                path = join(folder, name)
                is_folder = name != ".git" and os.path.isdir(self._top / path)
                if is_folder and (name == ".pixi" or _is_environment(self._top / path)):
                    yield path


def _is_environment(folder: Path) -> bool:
    has_programs = any((folder / name).exists() for name in ("pyvenv.cfg", "conda-meta"))
    return has_programs and is_tool_folder(str(folder))


def _made_by(run: Run) -> Iterator[str]:
    """Not what it read first and then wrote again, as a notebook or a history of results."""
    older = {file for file, _, _, mtime in run.notes["read"] if mtime < run.began}
    files = {*(str(run.top / path) for path in run.written), *(f for (f,) in run.notes["wrote"])}
    # `NamedTemporaryFile` passes for opening its folder.
    files = {file for file in files if not (os.path.isdir(file) or _FROM_A_HUB.search(file))}
    return (file for file in files if file not in older or _LIKE_A_CACHE.search(Path(file).name))
