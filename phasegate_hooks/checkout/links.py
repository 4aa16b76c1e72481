"""Making the user's ignored files appear in a private checkout, without copying them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.basics.patterns import NEVER_AN_INPUT
from phasegate_hooks.checkout.budgets import Copier, TooLargeError, UndeclaredBudget
from phasegate_hooks.checkout.required import RequiredFiles
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.inputs.ctimes import Ctimes
from phasegate_hooks.inputs.filesystem import (
    Entry,
    OpenFolder,
    by_folder,
    entries,
    is_tool_folder,
    link_folder,
    make_folder,
)


class Links:
    """Real folders of hard links: `find` and `os.walk` would not descend into a linked folder."""

    def __init__(self, source: Path, target: Path, ctimes: Ctimes, required: RequiredFiles) -> None:
        self._source = source
        self._target = self._into = target
        self._ctimes = ctimes
        self._required = required
        self._undeclared = UndeclaredBudget(counts_bytes=False)
        self._copier = Copier()
        self._inodes: dict[str, int] = {}
        """Of what each link or copy stands for."""
        self._gone: set[str] = set()
        self._folders: set[str] = set()
        self._copies: dict[str, list[object]] = {}
        self._tracked: list[str] = []
        self.hard: set[str] = set()
        """The ignored files that are hard links."""
        self.whole: set[str] = set()
        """What no check needs file by file, and a symbolic link stands for."""

    @property
    def falls_short(self) -> bool:
        return any(map(self._is_needed, self.whole))

    def update(self, ignored: Iterable[str]) -> None:
        """Link what is new, replaced or newly needed, and drop what the user no longer has."""
        self._gone = set(self._inodes)
        # An empty folder made for bytecode would import as a package.
        wanted = (path for path in ignored if not f"/{path}".endswith(f"/{NEVER_AN_INPUT}"))
        for folder, names in by_folder(wanted).items():
            if make_folder(self._target / folder):
                self._fill(folder, names)
        for path in [*self._gone]:
            self._unlink(path)
        self._ctimes.settle()

    def link_tracked(self, path: str) -> None:
        """A file that the user has just as the subject does."""
        try:
            with OpenFolder(self._source) as source, OpenFolder(self._target) as target:
                self._ctimes.link(path, source, target)
        except OSError:
            self._substitute(path, is_needed=True)
        else:
            self._tracked.append(path)

    def stands_for(self, path: str) -> bool:
        """Is the user's file or folder here, although not as a hard link?"""
        if path in self._copies:
            return self._copies[path] == versions(self._source / path, self._target / path)
        while path and path not in self.whole:
            path = path.rpartition("/")[0]
        return bool(path) and (self._target / path).resolve() == self._source / path

    def retarget(self, path: str, link: str) -> str:
        """A link's target, such that from the checkout it leads to the equivalent place."""
        destination = Path(os.path.normpath((self._source / path).parent / link))
        if not destination.is_relative_to(self._source):
            return str(destination)
        way = Path(os.path.normpath(Path(path).parent / link))
        stays_inside = not way.is_absolute() and not is_within(way.as_posix(), "..")
        return link if stays_inside else str(self._target / destination.relative_to(self._source))

    def close(self) -> None:
        """Take the hard links away, for good."""
        self._remove([*self._tracked, *sorted(self.hard)])
        self._tracked, self.hard = [], set()
        self._ctimes.save()

    def _fill(self, folder: str, names: list[str] | None, *, is_small: bool = False) -> None:
        files = []
        for entry in entries(f"{self._source}/{folder}", names):
            if entry.name == NEVER_AN_INPUT:
                continue
            if not entry.is_symlink() and not entry.is_dir():
                files.append(entry)
                continue
            path = join(folder, entry.name)
            if entry.is_symlink():
                self._keep_symbolic(path, entry)
            elif path in self._folders or self._is_needed(path):
                self._open(path, is_small=is_small)
            elif path not in self.whole and self._is_small(path, is_known=is_small):
                self._open(path, is_small=True)
            else:
                self._keep_symbolic(path, entry)
        self._keep_files(folder, files)

    def _is_needed(self, path: str) -> bool:
        source = f"{self._source}/{path}"
        required = self._required
        return required.holds_input(source) or (required.everything and not is_tool_folder(source))

    def _is_small(self, path: str, *, is_known: bool) -> bool:
        """One that the subject has too counts as small, since no link can take its place."""
        if is_tool_folder(source := f"{self._source}/{path}"):
            return False
        return is_known or os.path.isdir(self._into / path) or self._undeclared.takes(source)

    def _open(self, path: str, *, is_small: bool) -> None:
        if path in self.whole and os.path.islink(self._target / path):
            self._open_aside(path)
            return
        if path in self._inodes:
            self._unlink(path)
        if make_folder(self._into / path):
            self._folders.add(path)
            self._fill(path, None, is_small=is_small)

    def _open_aside(self, path: str) -> None:
        """A check that is running must not see the folder half filled."""
        self._into = self._target / ".git" / "aside"
        try:
            make_folder(self._into / path)
            self._fill(path, None)
            self._unlink(path)
            (self._into / path).rename(self._target / path)
            self._folders.add(path)
        finally:
            self._into = self._target

    def _keeps(self, path: str, inode: int) -> bool:
        """Is there a link or a copy that is still good? Any other is taken away."""
        if path not in self._inodes:
            return False
        self._gone.discard(path)
        is_good = self._inodes[path] == inode and not self._is_outdated(path)
        if not is_good:
            self._unlink(path)
        return is_good

    def _keep_symbolic(self, path: str, entry: Entry) -> None:
        if self._keeps(path, entry.inode()):
            return
        source = f"{self._source}/{path}"
        with suppress(FileExistsError, FileNotFoundError):
            if entry.is_symlink():
                link = self.retarget(path, os.readlink(source))
                os.symlink(link, self._into / path, os.path.isdir(source))
            else:
                link_folder(source, f"{self._into}/{path}")
                self.whole.add(path)
            self._inodes[path] = entry.inode()

    def _keep_files(self, folder: str, files: list[Entry]) -> None:
        start = f"{folder}/" if folder else ""
        with OpenFolder(self._source / folder) as source, OpenFolder(self._into / folder) as target:
            # By name, as the scanner goes: a steady order is quicker on disk and in memory.
            for entry in sorted(files, key=attrgetter("name")):
                path, inode = start + entry.name, entry.inode()
                if not self._keeps(path, inode) and self._link(path, entry.name, source, target):
                    self._inodes[path] = inode

    def _link(self, path: str, name: str, source: OpenFolder, target: OpenFolder) -> bool:
        """False if the subject tracks this path, or if the file has just been deleted."""
        try:
            self._ctimes.link(name, source, target)
        except (FileExistsError, FileNotFoundError):
            return False
        except OSError:
            try:
                self._substitute(path, is_needed=False)
            except (FileExistsError, FileNotFoundError):
                return False
        else:
            self.hard.add(path)
        return True

    def _substitute(self, path: str, *, is_needed: bool) -> None:
        """Hard links cannot cross file systems, and Linux refuses them on other users' files."""
        source, target = f"{self._source}/{path}", f"{self._into}/{path}"
        is_readable = os.path.isfile(source) and os.access(source, os.R_OK)
        if is_readable and (is_needed or self._required.ignored(source)):
            self._copy(path, source, target)
        else:
            with suppress(OSError):  # Windows keeps links for administrators.
                os.symlink(source, target)
            if is_readable:
                self.whole.add(path)

    def _is_outdated(self, path: str) -> bool:
        if path in self._copies:
            return self._copies[path][0] != versions(self._source / path)[0]
        return path in self.whole and self._is_needed(path)

    def _copy(self, path: str, source: str, target: str) -> None:
        original = versions(source)
        if not self._copier.copy(source, target):
            raise TooLargeError(Why.DATA_NOT_LINKABLE, self._required.shown(source))
        self._copies[path] = original + versions(target)

    def _unlink(self, path: str) -> None:
        self.whole.discard(path)
        self._gone.discard(path)
        self._inodes.pop(path, None)
        self._copies.pop(path, None)
        self.hard.discard(path)
        self._remove([path])

    def _remove(self, paths: Iterable[str]) -> None:
        for folder, names in by_folder(paths).items():
            # Deleting through a link that a check has left here could reach the user's own files.
            if os.path.realpath(place := self._target / folder) == str(place):
                with OpenFolder(self._source / folder) as source, OpenFolder(place) as target:
                    self._ctimes.unlink(names, source, target)


def versions(*files: str | Path) -> list[object]:
    try:
        return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.lstat, files)]
    except OSError:
        return [None]
