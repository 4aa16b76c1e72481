"""What lies on disk beside, or in place of, a tree."""

import os
import re
import subprocess
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from phasegate_hooks.basics.paths import is_within
from phasegate_hooks.git import process
from phasegate_hooks.git.repository import Repository

_LS_FILES = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
# Slower, but before git 2.32 the command above misses what is ignored inside an untracked folder.
_STATUS = ("--no-optional-locks", "status", "-z", "--no-renames", "-uall", "--ignored=matching")


class Differences(NamedTuple):
    tracked: frozenset[str]
    untracked: frozenset[str]

    @property
    def all(self) -> frozenset[str]:
        return self.tracked | self.untracked


class Disk:
    """Asks git once, and again only after `forget`."""

    def __init__(self, repo: Repository, prefixes: Iterable[str] = ()) -> None:
        """`prefixes` are the places whose ignored files will be asked for, to ask in one go."""
        self.repo = repo
        self._prefixes = set(prefixes)
        self._ignored: list[str] | None = None
        self._differences: dict[str, Differences] = {}
        self._listing: subprocess.Popen[bytes] | None = None

    def ask_ahead(self) -> None:
        """Let git look for the ignored files now. Call `forget` in the end, to stop it."""
        self._listing = self._start_listing()

    def forget(self) -> None:
        self._forget_ignored()
        self._differences = {}

    def ignored(self, prefix: str = "") -> list[str]:
        """The topmost ignored files and folders that hold the prefix or lie below it."""
        if prefix not in self._prefixes and not any(is_within(prefix, p) for p in self._prefixes):
            self._prefixes.add(prefix)
            self._forget_ignored()
        if self._ignored is None:
            self._ignored = sorted(_topmost(self._list_ignored()))
        if not prefix:
            return self._ignored
        # Every pattern asks, and a rule such as `*.jpg` can list a file for each image.
        holding = (p for p in _leading_paths(prefix) if self._ignored_between(p, f"{p}\0"))
        return [*holding, *self._ignored_between(f"{prefix}/", f"{prefix}0")]

    def differences(self, tree: str) -> Differences:
        if tree not in self._differences:
            self._differences[tree] = self.compare(tree, with_untracked=True)
        return self._differences[tree]

    def compare(self, tree: str, *, with_untracked: bool) -> Differences:
        others = ["--others", "--exclude-standard"] if with_untracked else []
        listing = self.repo.start("ls-files", "-z", "-v", "--cached", *others)
        options = ["-z", "--name-only", "--no-renames", "--ignore-submodules=none"]
        with listing, self.repo.scratch_index() as index:
            diff = ["-c", "diff.autoRefreshIndex=true", "diff", *options, tree, "--"]
            comparing = self.repo.start(*diff, index=index)
            unusual = re.findall(r"\0([^H]) ([^\0]+)", "\0" + os.fsdecode(process.finish(listing)))
            changed = process.split(process.finish(comparing))
        # git does not look at sparse and assume-unchanged files, so nothing vouches for them.
        unseen = (path for tag, path in unusual if tag != "?")
        untracked = (path.removesuffix("/") for tag, path in unusual if tag == "?")
        return Differences(frozenset((*changed, *unseen)), frozenset(untracked))

    def _ignored_between(self, first: str, after: str) -> list[str]:
        paths = self._ignored or []
        return paths[bisect_left(paths, first) : bisect_left(paths, after)]

    def _forget_ignored(self) -> None:
        if self._listing:
            process.abandon(self._listing)
        self._ignored = self._listing = None

    def _list_ignored(self) -> list[str]:
        listing, self._listing = self._listing or self._start_listing(), None
        records = process.split(process.finish(listing))
        if self._needs_status:
            return [record[3:] for record in records if record.startswith("!! ")]
        return records

    @property
    def _needs_status(self) -> bool:
        return self.repo.git_version < (2, 32)

    def _start_listing(self) -> "subprocess.Popen[bytes]":
        # git does not look beyond a link, so the link is what has to be asked about.
        prefixes = {self._up_to_link(prefix) for prefix in self._prefixes}
        # With a common leading folder that lies inside an ignored one, git stops with an
        # internal error. ".git" matches nothing, and leaves the pathspecs none in common.
        pathspecs = ["--", *map(process.literal, sorted(prefixes)), ".git"]
        return self.repo.start(*(_STATUS if self._needs_status else _LS_FILES), *pathspecs)

    def _up_to_link(self, path: str) -> str:
        folders = _leading_paths(path)[:-1]
        return next((f for f in folders if os.path.islink(f"{self.repo.root}/{f}")), path)


def _leading_paths(path: str) -> list[str]:
    names = path.split("/")
    return ["/".join(names[:length]) for length in range(1, len(names) + 1)]


def _topmost(listed: Iterable[str]) -> list[str]:
    topmost: list[str] = []
    for path in listed:
        if not topmost or not is_within(path, topmost[-1]):
            topmost.append(path.removesuffix("/"))
    return topmost
