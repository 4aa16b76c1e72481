"""What is judged: the working tree, or a tree that git holds."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.errors import INDEX
from phasegate_hooks.contract.layout import FOLDER
from phasegate_hooks.git import process
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository

_MOST_LINKS = 40


class TreeEntry(NamedTuple):
    mode: bytes
    oid: str

    @property
    def is_folder(self) -> bool:
        return self.mode == b"40000"

    @property
    def is_link(self) -> bool:
        return self.mode == b"120000"

    @property
    def is_submodule(self) -> bool:
        return self.mode == b"160000"

    @property
    def is_file(self) -> bool:
        return self.mode.startswith(b"100")


class Subject(ABC):
    """Paths are relative to the top of the repository, and only `follow` follows links."""

    repo: Repository
    label: str
    """For messages."""
    revision: str | None = None
    """What a command would call it: see `Location`."""
    commit: str | None = None

    @abstractmethod
    def read(self, path: str, most: int) -> bytes | None:
        """The first bytes of a regular file, or None if there is no such file."""

    @abstractmethod
    def blob_id(self, path: str) -> str | None:
        """A regular file's object id, where that is known without reading it."""

    @abstractmethod
    def file_names(self, folder: str) -> list[str]:
        """The files and links in a folder that git would record."""

    @abstractmethod
    def link_target(self, path: str) -> str | None:
        """Where the path points, if it is a link that git would record."""

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def project_roots(self) -> list[str]: ...

    def follow(self, path: str) -> str | None:
        """The path without recorded links in it. None if one leaves the repository, or loops."""
        done, rest, links = "", path.split("/"), 0
        while rest:
            name = rest.pop(0)
            if name == "..":
                if not done:
                    return None
                done = posixpath.dirname(done)
            elif name in ("", "."):
                continue
            elif (target := self.link_target(join(done, name))) is None:
                done = join(done, name)
            elif os.path.isabs(target) or (links := links + 1) > _MOST_LINKS:
                return None
            else:
                rest = target.split("/") + rest
        return done


class Tree(Subject):
    def __init__(
        self, repo: Repository, oid: str, commit: str | None = None, label: str = "the index"
    ) -> None:
        self.repo = repo
        self.oid = oid
        self.commit = commit
        self.label = label
        self.revision = commit[:12] if commit else INDEX
        self._changes: dict[str, list[str]] = {}

    @classmethod
    def of(cls, repo: Repository, commit: Commit) -> "Tree":
        return cls(repo, commit.tree, commit.oid, f"commit {commit.oid[:7]}")

    @classmethod
    def judged(cls, repo: Repository, commit: Commit) -> "Tree":
        """A commit that messages will speak of. It goes by the name HEAD if it is that."""
        tree = cls.of(repo, commit)
        if commit == repo.head():
            tree.revision = "HEAD"
        return tree

    @classmethod
    def staged(cls, repo: Repository) -> "Tree":
        """In a hook, this is what is being committed, also under `-a` and `-- path`."""
        with cls.being_staged(repo) as wait:
            return wait()

    @classmethod
    @contextmanager
    def being_staged(cls, repo: Repository) -> Iterator[Callable[[], "Tree"]]:
        """`staged`, for a caller who has other work to do while git reads the index."""
        with repo.scratch_index() as index, repo.start("write-tree", index=index) as writing:
            yield lambda: cls(repo, process.finish(writing).decode().strip())

    def with_files(self, files: Mapping[str, bytes | None]) -> "Tree":
        """This commit's tree with these files changed, as `git commit --only` would make it."""
        repo, entries = self.repo, []
        for path, data in files.items():
            hashing = ["hash-object", "-w", "--stdin", f"--path={path}"]
            blob = None if data is None else repo.run(*hashing, stdin=data).decode().strip()
            entries.append(f"100644 {blob}\t{path}" if blob else f"0 {'0' * len(self.oid)}\t{path}")
        with repo.scratch_file() as index:
            repo.run("read-tree", self.oid, index=index)
            listed = process.nul_joined(entries)
            repo.run("update-index", "-z", "--index-info", index=index, stdin=listed)
            tree = Tree(repo, repo.text("write-tree", index=index), label=self.label)
        tree.revision = self.revision
        return tree

    def children(self, folder: TreeEntry) -> dict[str, TreeEntry]:
        entries = self.repo.objects.tree(folder.oid).items()
        return {name: TreeEntry(mode, raw.hex()) for name, (mode, raw) in entries}

    def deepest(self, path: str) -> tuple[str, TreeEntry] | None:
        """The node at the path, or the link, submodule or file that stands on the way to it."""
        reached, node = "", TreeEntry(b"40000", self.oid)
        for name in filter(None, path.split("/")):
            if not node.is_folder:
                break
            if not (entry := self.repo.objects.tree(node.oid).get(name)):
                return None
            reached, node = join(reached, name), TreeEntry(entry[0], entry[1].hex())
        return reached, node

    def find(self, path: str) -> "tuple[Tree, TreeEntry] | None":
        """The node at the path, with the tree that holds it, which may be a submodule's."""
        if not (found := self.deepest(path)):
            return None
        reached, node = found
        if node.is_submodule:
            inner = self.submodule(reached, node)
            return inner.find(path[len(reached) + 1 :]) if inner else None
        return (self, node) if reached == path else None

    def submodule(self, path: str, node: TreeEntry) -> "Tree | None":
        repo = self.repo.submodule(path)
        commit = repo.objects.commit(node.oid) if repo else None
        return Tree.of(repo, commit) if repo and commit else None

    def read(self, path: str, most: int) -> bytes | None:
        found = self.find(path)
        return (
            found[0].repo.objects.read(found[1].oid, most) if found and found[1].is_file else None
        )

    def blob_id(self, path: str) -> str | None:
        found = self.find(path)
        return found[1].oid if found and found[1].is_file else None

    def file_names(self, folder: str) -> list[str]:
        found = self.find(folder)
        children = found[0].children(found[1]) if found and found[1].is_folder else {}
        return [name for name, node in children.items() if node.is_file or node.is_link]

    def link_target(self, path: str) -> str | None:
        found = self.find(path)
        is_link = found and found[1].is_link
        return os.fsdecode(found[0].repo.objects.read(found[1].oid)) if found and is_link else None

    def exists(self, path: str) -> bool:
        return self.find(path) is not None

    def project_roots(self) -> list[str]:
        paths = self.paths_containing(FOLDER)
        nodes = {path: self.deepest(path) for path in paths if path.endswith(FOLDER)}
        submodules = (
            f"{path}/" for path, found in nodes.items() if found and found[1].is_submodule
        )
        return roots_among([*paths, *submodules])

    def paths_containing(self, text: str) -> list[str]:
        """The files, links and submodules that have the text in their path, in sorted order.

        A search of the whole tree is slow. So the index gets its answer from that of HEAD, which
        is remembered from when HEAD was the index.
        """
        repo = self.repo
        if (known := repo.store.get("paths", text, self.oid)) is not None:
            return list(known)
        if not self.commit and (head := repo.head()):
            changed = {path for path in self.changed_from(head.tree) if text in path}
            earlier = Tree.of(repo, head).paths_containing(text)
            found = {*earlier} - changed | {*filter(self._has_leaf, changed)}
        else:
            listed = repo.records("ls-tree", "-r", "-z", "--name-only", "--full-tree", self.oid)
            found = {path for path in listed if text in path}
        repo.store.put("paths", text, self.oid, value=sorted(found))
        return sorted(found)

    def changed_from(self, other: str) -> list[str]:
        if other not in self._changes:
            options = ("-r", "-z", "--name-only", "--ignore-submodules=none")
            # git would read the whole index, although it compares two trees.
            absent = self.repo.own_dir / "no-index"
            output = self.repo.run("diff-tree", *options, other, self.oid, index=absent)
            self._changes[other] = process.split(output)
        return list(self._changes[other])

    def _has_leaf(self, path: str) -> bool:
        found = self.deepest(path)
        return bool(found and found[0] == path and not found[1].is_folder)


class WorkingTree(Subject):
    label = "the working tree"

    def __init__(self, repo: Repository) -> None:
        self.repo = repo

    @cached_property
    def base(self) -> Tree:
        """A tree to tell the working tree from. The index has none during a conflict."""
        try:
            return Tree.staged(self.repo)
        except GitError:
            if not (head := self.repo.head()):
                raise
            return Tree.of(self.repo, head)

    def read(self, path: str, most: int) -> bytes | None:
        file = self.repo.root / path
        if not os.path.isfile(file):
            return None
        with file.open("rb") as stream:
            return stream.read(most)

    def blob_id(self, path: str) -> None:
        return None

    def file_names(self, folder: str) -> list[str]:
        if not os.path.isdir(self.repo.root / folder):
            return []
        files = (self.repo.root / folder).iterdir()
        paths = {join(folder, file.name): file.name for file in files if not file.is_dir()}
        ignored = self.repo.ignored_among(list(paths))
        return [name for path, name in paths.items() if path not in ignored]

    def link_target(self, path: str) -> str | None:
        file = self.repo.root / path
        is_recorded = os.path.islink(file) and not self.repo.ignored_among([path])
        return file.readlink().as_posix() if is_recorded else None

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.repo.root / path)

    def project_roots(self) -> list[str]:
        pathspec = f":(glob)**/{FOLDER}/**"
        files = self.repo.run("ls-files", "-z", "-c", "-o", "--exclude-standard", "--", pathspec)
        return roots_among([path for path in process.split(files) if self.exists(path)])


def roots_among(paths: list[str]) -> list[str]:
    """The roots of the projects in whose own folder any of the paths lies."""
    marker = f"/{FOLDER}/"
    return sorted({f"/{path}".partition(marker)[0][1:] for path in paths if marker in f"/{path}"})
