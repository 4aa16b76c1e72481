"""Making the user's ignored files appear in a private checkout, without copying them."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from phasegate_hooks.contract.layout import join
from phasegate_hooks.contract.patterns import NEVER_AN_INPUT
from phasegate_hooks.git.ctimes import Ctimes

_TOOL_FOLDERS = (
    *("/node_modules", "/.tox", "/.nox", "/.pixi", "/.dvc/cache", "/.dvc/tmp"),
    *("/.mypy_cache", "/.pytest_cache", "/.ruff_cache"),
)
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")


class Links:
    """Real folders of hard links: `find` and `os.walk` would not descend into a linked folder."""

    def __init__(self, source: Path, target: Path, ctimes: Ctimes) -> None:
        self._ctimes = ctimes
        self._hard: set[str] = set()
        self._source = source
        self._target = target
        self._made: dict[str, int] = {}
        self.whole: list[str] = []
        """Environments and tool caches, which are too large to link file by file."""

    def update(self, ignored: Iterable[str]) -> None:
        """Link what is new or replaced on the user's side, and drop what has gone from there."""
        stale = dict(self._made)
        for path, entry in self._entries(ignored):
            if stale.get(path) == entry.inode():
                del stale[path]
                continue
            if stale.pop(path, None):
                self._unlink(path)
            try:
                self._link(path, entry)
            except (FileExistsError, FileNotFoundError):
                continue  # The subject tracks this path, or the file has just been deleted.
            self._made[path] = entry.inode()
        for path in stale:
            self._unlink(path)
            del self._made[path]
        self._ctimes.settle()

    def link_file(self, path: str) -> None:
        source, target = f"{self._source}/{path}", f"{self._target}/{path}"
        try:
            self._ctimes.link(source, target)
            self._hard.add(path)
        except (FileExistsError, FileNotFoundError):
            raise
        except OSError:
            # Hard links cannot cross file systems, and Linux refuses them on other users' files.
            (shutil.copy2 if os.name == "nt" else os.symlink)(source, target)

    def close(self) -> None:
        """Take the hard links away."""
        # Deleting through a link that a check has left here could reach the user's own files.
        folders = {path.rpartition("/")[0] for path in self._hard}
        real = {f for f in folders if (self._target / f).resolve() == self._target / f}
        for path in [path for path in self._hard if path.rpartition("/")[0] in real]:
            with suppress(OSError):
                self._unlink(path)
        self._ctimes.save()

    def _unlink(self, path: str) -> None:
        self._hard.discard(path)
        with suppress(FileNotFoundError):
            self._ctimes.unlink(f"{self._source}/{path}", f"{self._target}/{path}")

    def retarget(self, path: str, link: str) -> str:
        """A link's target, such that from the checkout it leads to the equivalent place."""
        destination = Path(os.path.normpath((self._source / path).parent / link))
        if not destination.is_relative_to(self._source):
            return str(destination)
        return (
            str(self._target / destination.relative_to(self._source))
            if os.path.isabs(link)
            else link
        )

    def _entries(self, ignored: Iterable[str]) -> Iterator[tuple[str, "os.DirEntry[str]"]]:
        names_by_folder: dict[str, set[str]] = {}
        for path in ignored:
            folder, _, name = path.rpartition("/")
            if name != NEVER_AN_INPUT:  # An empty folder made for it would import as a package.
                names_by_folder.setdefault(folder, set()).add(name)
        for folder, names in names_by_folder.items():
            yield from self._scan(folder, names)

    def _scan(
        self, folder: str, only: set[str] | None = None
    ) -> Iterator[tuple[str, "os.DirEntry[str]"]]:
        if not self._make_folder(folder):
            return
        try:
            entries = [e for e in os.scandir(self._source / folder) if not only or e.name in only]
        except (FileNotFoundError, PermissionError):
            return  # In place, a check could not look into it either.
        for entry in entries:
            path = join(folder, entry.name)
            if entry.name == NEVER_AN_INPUT:
                continue
            if entry.is_dir(follow_symlinks=False) and not is_tool_folder(path, entry):
                yield from self._scan(path)
            else:
                yield path, entry

    def _make_folder(self, folder: str) -> bool:
        """False if the subject has a file or a link there, which nothing may be written through."""
        target = self._target / folder
        if target.resolve() != target:
            return False
        try:
            target.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return False
        return True

    def _link(self, path: str, entry: "os.DirEntry[str]") -> None:
        target = os.path.join(self._target, path)
        if entry.is_symlink():
            os.symlink(self.retarget(path, os.readlink(entry)), target, entry.is_dir())
        elif entry.is_dir():
            _link_folder(entry.path, target)
            self.whole.append(path)
        else:
            self.link_file(path)


def _link_folder(source: str, target: str) -> None:
    try:
        os.symlink(source, target, target_is_directory=True)
    except OSError:
        # Windows keeps links for administrators. Environments are reached by PATH all the same.
        if os.name != "nt":
            raise


def is_tool_folder(path: str, folder: "os.PathLike[str]") -> bool:
    signs = (os.path.join(folder, sign) for sign in _ENVIRONMENT_SIGNS)
    return f"/{path}".endswith(_TOOL_FOLDERS) or any(map(os.path.exists, signs))
