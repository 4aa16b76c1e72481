"""Making the user's ignored files appear in a private checkout, without copying them."""

import errno
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

from phasegate_hooks.contract.layout import is_within, join
from phasegate_hooks.contract.patterns import NEVER_AN_INPUT
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git.budgets import Copier, Spare, TooLargeError
from phasegate_hooks.git.ctimes import Ctimes
from phasegate_hooks.git.files import (
    Entry,
    by_folder,
    entries,
    is_tool_folder,
    link_folder,
    make_folder,
)
from phasegate_hooks.git.needs import Needs


class Links:
    """Real folders of hard links: `find` and `os.walk` would not descend into a linked folder."""

    def __init__(self, source: Path, target: Path, ctimes: Ctimes, needs: Needs) -> None:
        self._source = source
        self._target = self._into = target
        self._ctimes = ctimes
        self._needs = needs
        self._spare = Spare(counts_bytes=False)
        self._copier = Copier()
        self._inodes: dict[str, int] = {}
        """Of what a symbolic link or a copy stands for."""
        self._gone: set[str] = set()
        self._unseen: dict[str, dict[str, int]] = {}
        """The hard links whose originals an update has not come across yet."""
        self._folders: set[str] = set()
        self._copies: dict[str, list[object]] = {}
        self._unlinked: dict[str, dict[str, int]] = {}
        """Files that an update has come across, and will link in one go."""
        self._tracked: list[str] = []
        self.hard: dict[str, dict[str, int]] = {}
        """The inodes of the ignored files that are hard links, by folder and name."""
        self.whole: set[str] = set()
        """What no check needs file by file, and a symbolic link stands for."""

    @property
    def falls_short(self) -> bool:
        return any(map(self._is_needed, self.whole))

    def update(self, ignored: Iterable[str]) -> None:
        """Link what is new, replaced or newly needed, and drop what the user no longer has."""
        self._gone = set(self._inodes)
        self._unseen = {folder: dict(files) for folder, files in self.hard.items()}
        # An empty folder made for bytecode would import as a package.
        wanted = (path for path in ignored if not f"/{path}".endswith(f"/{NEVER_AN_INPUT}"))
        for folder, names in by_folder(wanted).items():
            if make_folder(self._target / folder):
                self._fill(folder, names)
        self._link_found()
        for path in [*self._gone]:
            self._unlink(path)
        for folder, files in self._unseen.items():
            self._unlink_hard(folder, [*files])
        self._ctimes.settle()

    def link_tracked(self, path: str) -> None:
        """A file that the user has just as the subject does."""
        folder, _, name = path.rpartition("/")
        if self._ctimes.link(self._source, self._target, {folder: [name]}):
            self._substitute(path, is_needed=True)
        else:
            self._tracked.append(path)

    def stands_for(self, path: str) -> bool:
        """Is the user's file or folder here, although not as a hard link?"""
        if path in self._copies:
            return self._copies[path] == _versions(self._source / path, self._target / path)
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
        self._remove(by_folder(self._tracked))
        self._remove(self.hard)
        self._tracked, self.hard = [], {}
        self._ctimes.save()

    def _fill(self, folder: str, names: list[str] | None, *, is_small: bool = False) -> None:
        found = entries(f"{self._source}/{folder}", names)
        files = {e.name: e.inode() for e in found if not e.is_dir() and not e.is_symlink()}
        others = [entry for entry in found if entry.name not in files]
        files.pop(NEVER_AN_INPUT, None)
        for entry in others:
            if entry.name == NEVER_AN_INPUT:
                continue
            if entry.name in self.hard.get(folder, ()):
                self._unlink_hard(folder, [entry.name])
            path = join(folder, entry.name)
            if entry.is_symlink():
                self._keep_symbolic(path, entry)
            elif path in self._folders or self._is_needed(path):
                self._open(path, is_small=is_small)
            elif path not in self.whole and self._is_small(path, is_known=is_small):
                self._open(path, is_small=True)
            else:
                self._keep_symbolic(path, entry)
        self._add_files(folder, files)

    def _is_needed(self, path: str) -> bool:
        source = f"{self._source}/{path}"
        needs = self._needs
        return needs.holds_input(source) or (needs.everything and not is_tool_folder(source))

    def _is_small(self, path: str, *, is_known: bool) -> bool:
        """One that the subject has too counts as small, since no link can take its place."""
        if is_tool_folder(source := f"{self._source}/{path}"):
            return False
        return is_known or os.path.isdir(self._into / path) or self._spare.takes(source)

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
        self._link_found()
        self._into = self._target / ".git" / "aside"
        try:
            make_folder(self._into / path)
            self._fill(path, None)
            self._link_found()
            self._unlink(path)
            (self._into / path).rename(self._target / path)
            self._folders.add(path)
        finally:
            self._into = self._target

    def _keeps(self, path: str, inode: int) -> bool:
        """Is there a symbolic link or a copy that is still good? Any other is taken away."""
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

    def _add_files(self, folder: str, files: dict[str, int]) -> None:
        if hard := self.hard.get(folder):
            unseen = self._unseen.get(folder, {})
            for name in files:
                unseen.pop(name, None)
            files = {name: inode for name, inode in files.items() if hard.get(name) != inode}
            self._unlink_hard(folder, [name for name in files if name in hard])
        if self._gone:
            files = {n: at for n, at in files.items() if not self._keeps(join(folder, n), at)}
        # In the order in which they lie on the disk.
        self._unlinked.setdefault(folder, {}).update(sorted(files.items(), key=itemgetter(1)))

    def _link_found(self) -> None:
        found, self._unlinked = self._unlinked, {}
        refused = [
            (join(folder, name), found[folder].pop(name), number)
            for folder, name, number in self._ctimes.link(self._source, self._into, found)
        ]
        for folder, files in found.items():
            self.hard.setdefault(folder, {}).update(files)
        for path, inode, number in refused:
            # The subject may track this path, or the file may just have been deleted.
            if number not in (errno.EEXIST, errno.ENOENT):
                with suppress(FileExistsError, FileNotFoundError):
                    self._substitute(path, is_needed=False)
                    self._inodes[path] = inode

    def _substitute(self, path: str, *, is_needed: bool) -> None:
        """Hard links cannot cross file systems, and Linux refuses them on other users' files."""
        source, target = f"{self._source}/{path}", f"{self._into}/{path}"
        is_readable = os.path.isfile(source) and os.access(source, os.R_OK)
        if is_readable and (is_needed or self._needs.ignored(source)):
            self._copy(path, source, target)
        else:
            with suppress(OSError):  # Windows keeps links for administrators.
                os.symlink(source, target)
            self.whole.update([path] * is_readable)

    def _is_outdated(self, path: str) -> bool:
        if path in self._copies:
            return self._copies[path][0] != _versions(self._source / path)[0]
        return path in self.whole and self._is_needed(path)

    def _copy(self, path: str, source: str, target: str) -> None:
        original = _versions(source)
        if not self._copier.copy(source, target):
            raise TooLargeError(Why.DATA_NOT_LINKABLE, self._needs.shown(source))
        self._copies[path] = original + _versions(target)

    def _unlink(self, path: str) -> None:
        self.whole.discard(path)
        self._gone.discard(path)
        self._inodes.pop(path, None)
        self._copies.pop(path, None)
        folder, _, name = path.rpartition("/")
        self._remove({folder: [name]})

    def _unlink_hard(self, folder: str, names: list[str]) -> None:
        self._remove({folder: names})
        for name in names:
            del self.hard[folder][name]
            self._unseen.get(folder, {}).pop(name, None)

    def _remove(self, files: Mapping[str, Collection[str]]) -> None:
        # Deleting through a link that a check has left here could reach the user's own files.
        real = {
            folder: names
            for folder, names in files.items()
            if names and os.path.realpath(place := self._target / folder) == str(place)
        }
        self._ctimes.unlink(self._source, self._target, real)


def _versions(*files: str | Path) -> list[object]:
    try:
        return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.lstat, files)]
    except OSError:
        return [None]
