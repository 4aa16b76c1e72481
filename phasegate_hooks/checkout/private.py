"""The private checkout: a tree laid out on disk without touching the user's.

It is a repository of its own that borrows the user's objects. `git worktree add` would fire
hooks, `--work-tree` would repoint submodules, and `git archive` would drop export-ignore files.
"""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from phasegate_hooks.checkout.links import Links
from phasegate_hooks.checkout.required import RequiredFiles
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.git import partial, process
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree, TreeEntry
from phasegate_hooks.inputs.ctimes import Ctimes
from phasegate_hooks.inputs.filesystem import is_link, remove

LARGEST_KEPT_FILE = MIB
LARGEST_KEPT_CHECKOUT = 256 * MIB
LARGEST_COPIED_FILE = 64 * MIB

_CONFIG = """
[include]
\tpath = {real}
[core]
\tbare = false
\tworktree = {root}
\thooksPath = no-hooks
\tsparseCheckout = false
\tfsmonitor = false
\tignoreStat = false
\tlongPaths = true
[index]
\tsparse = false
[submodule]
\trecurse = false
[gc]
\tauto = 0
"""


class Sharing(NamedTuple):
    """How the user's ignored files get into a checkout."""

    kind: type[Links]
    ctimes: Ctimes
    required: RequiredFiles

    def between(self, source: Path, target: Path) -> Links:
        return self.kind(source, target, self.ctimes, self.required)


def checkout_folder(repo: Repository) -> Path:
    """Hard links cannot cross file systems, so a worktree on another gets a folder beside it."""
    beside = repo.root.parent
    own, theirs, near = (os.stat(path).st_dev for path in (repo.git_dir, repo.root, beside))
    if own != theirs == near and os.access(beside, os.W_OK):
        return beside / f".phasegate-{os.urandom(8).hex()}"
    return repo.own_dir.resolve() / "checkout"


def lock_file(repo: Repository) -> Path:
    repo.own_dir.mkdir(exist_ok=True)
    return repo.own_dir / "checkout.lock"


@contextmanager
def private_checkout(
    tree: Tree, root: Path, sharing: Sharing, on_wait: Callable[[], None]
) -> Iterator["Checkout"]:
    home = tree.repo.own_dir.resolve()
    lock = FileLock(lock_file(tree.repo), thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        on_wait()
        lock.acquire()
    checkout = Checkout(tree, root, home / "checkout.index", sharing)
    try:
        try:
            checkout.lay()
        except (GitError, OSError):
            checkout.discard()
            checkout.lay()
        checkout.provide(is_stale=True)
        yield checkout
    finally:
        try:
            checkout.clear() if root.parent == home else checkout.discard()
        except KeyboardInterrupt:
            checkout.discard()
            raise
        finally:
            lock.release()


class Checkout:
    def __init__(self, tree: Tree, root: Path, index: Path, sharing: Sharing) -> None:
        """The index lies outside the checkout's own .git, where no check can change it."""
        self.root = root
        self._tree = tree
        self._source = source = tree.repo
        self._index = index
        self._stand_ins: dict[str, tuple[int, int]] = {}
        self._submodules: list[Checkout] = []
        self._unfetched: dict[str, TreeEntry] = {}
        self._sharing = sharing
        self.links = sharing.between(source.root, root)
        git_dir = root / ".git"
        env = source.detached_environment(source.env) | {
            "GIT_DIR": str(git_dir),
            "GIT_WORK_TREE": str(root),
            "GIT_INDEX_FILE": str(index),
            "GIT_DEFAULT_REF_FORMAT": "files",
        }
        self._repo = Repository(root, git_dir, git_dir, env, source.local_variables)
        # Filters run only on the user's side: LFS would keep a second store of its objects here.
        self._filters = {key.rpartition(".")[0] for key in source.config if key[:7] == "filter."}
        for name in self._filters:
            for setting in ("smudge=", "clean=", "process=", "required=false"):
                self._repo.options += ["-c", f"{name}.{setting}"]
        self._repo.options += ["-c", "core.splitIndex=false"]
        self.disk = Disk(self._repo, [""])

    def lay(self) -> None:
        self._make_repository()
        present, self._unfetched = partial.split_by_presence(self._tree)
        tree = self._tree_of(present) if self._unfetched else self._tree.oid
        self._repo.run("read-tree", "--reset", "-u", tree)
        self._repo.run("clean", "-ffdxq")
        nodes = {}
        for record in self._repo.records("ls-files", "-z", "--stage"):
            details, _, path = record.partition("\t")
            mode, oid, _ = details.split()
            nodes[path] = TreeEntry(mode.encode(), oid)
        self._complete(nodes)

    def provide(self, *, is_stale: bool) -> None:
        """All that is needed by now. `is_stale` if the user's ignored files may have changed."""
        self._fetch_needed()
        if is_stale or self.links.falls_short:
            self.links.update(Disk(self._source).ignored())
            # A rule such as `.venv/` does not match the link that stands for that folder.
            rules = ("\n/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in self.links.whole)
            with (self._repo.git_dir / "info" / "exclude").open("ab") as exclude:
                exclude.write(os.fsencode("".join(rules)))
            self.disk.forget()
        for submodule in self._submodules:
            submodule.provide(is_stale=is_stale)

    def altered(self) -> set[str]:
        """What checks have changed here, ignored files apart."""
        intact = {path for path, was in self._stand_ins.items() if self._identity(path) == was}
        return set(self.disk.differences(self._tree.oid).all) - intact - self._unfetched.keys()

    def clear(self) -> None:
        """Take away all that belongs to the user, and whatever is too large to keep."""
        # Deleting through a link that a check has left here could reach the user's own files.
        inner = [*(sub.root for sub in self._submodules), *(self.root / p for p in self._stand_ins)]
        if any(folder != folder.resolve() for folder in {self.root, *(p.parent for p in inner)}):
            self.discard()
            return
        try:
            self.links.close()
            for submodule in self._submodules:
                submodule.discard()
            for path in self._stand_ins:
                (self.root / path).unlink(missing_ok=True)
            self._repo.run("clean", "-ffdxq")
            remove(self._repo.git_dir)
            if _trim(self.root) > LARGEST_KEPT_CHECKOUT:
                self.discard()
        except (GitError, OSError):
            self.discard()

    def discard(self) -> None:
        for checkout in self._with_submodules():
            checkout.links.close()
        remove(self.root)
        remove(self._index)
        self._stand_ins, self._submodules = {}, []
        self.links = self._sharing.between(self._source.root, self.root)

    def _with_submodules(self) -> list["Checkout"]:
        return [self, *(inner for sub in self._submodules for inner in sub._with_submodules())]

    def _tree_of(self, nodes: dict[str, TreeEntry]) -> str:
        with self._source.scratch_file() as index:
            asked = partial.index_info(nodes)
            self._repo.run("update-index", "-z", "--index-info", index=index, stdin=asked)
            return self._repo.text("write-tree", index=index)

    def _fetch_needed(self) -> None:
        required, source, lacking = self._sharing.required, self._source, self._unfetched
        paths = [
            p
            for p, n in lacking.items()
            if required.tracked(f"{source.root}/{p}", is_link=n.is_link)
        ]
        if not paths:
            return
        rules = (
            path for path in lacking if f"/{path}".endswith(("/.gitattributes", "/.gitignore"))
        )
        nodes = {path: lacking[path] for path in (*paths, *rules)}
        partial.fetch(source, nodes)
        self._repo.run("update-index", "-z", "--index-info", stdin=partial.index_info(nodes))
        self._repo.run("checkout-index", "-fuz", "--stdin", stdin=process.nul_joined(nodes))
        self._unfetched = {path: node for path, node in lacking.items() if path not in nodes}
        self._complete(nodes)
        self.disk.forget()

    def _complete(self, nodes: dict[str, TreeEntry]) -> None:
        """What git does not do for these entries, which it has just written."""
        shutil.copy2(self._index, self._repo.git_dir / "index")
        for path, node in nodes.items():
            if node.is_submodule:
                self._lay_submodule(path, node)
            elif node.is_link:
                self._retarget_link(path)
        self._restore_converted([path for path, node in nodes.items() if node.is_file])

    def _make_repository(self) -> None:
        """Made anew for each run, so that nothing a check did to it can last."""
        source, git_dir = self._source, self._repo.git_dir
        if self.root.is_symlink():
            self.root.unlink()
        remove(git_dir)
        remove(self._index.with_name(f"{self._index.name}.lock"))
        # Beside the worktree, the permissions of the user's own folder no longer guard the files.
        self.root.mkdir(source.root.stat().st_mode | 0o700, parents=True, exist_ok=True)
        algorithm = "sha1" if len(self._tree.oid) == 40 else "sha256"
        self._repo.run("init", "--quiet", "--template=", f"--object-format={algorithm}")
        paths = {"real": source.common_dir / "config", "root": self.root}
        quoted = {name: json.dumps(p.as_posix(), ensure_ascii=False) for name, p in paths.items()}
        with (git_dir / "config").open("ab") as config:
            config.write(os.fsencode(_CONFIG.format_map(quoted)))
        objects = (source.common_dir / "objects").as_posix()
        (git_dir / "objects" / "info" / "alternates").write_bytes(os.fsencode(f"{objects}\n"))
        refs = source.run("for-each-ref", "--format=%(objectname) %(refname)")
        (git_dir / "packed-refs").write_bytes(refs)
        (git_dir / "info").mkdir(exist_ok=True)
        for name in ("shallow", "info/exclude", "info/attributes"):
            with suppress(FileNotFoundError):
                shutil.copyfile(source.common_dir / name, git_dir / name)
        if head := source.objects.commit(self._tree.commit or "HEAD"):
            (git_dir / "HEAD").write_bytes(f"{head.oid}\n".encode())

    def _lay_submodule(self, path: str, node: TreeEntry) -> None:
        remove(self.root / path)
        (self.root / path).mkdir()
        if inner := self._tree.submodule(path, node):
            self._submodules.append(
                Checkout(inner, self.root / path, self.root / path / ".git/own", self._sharing)
            )
            self._submodules[-1].lay()

    def _retarget_link(self, path: str) -> None:
        file = self.root / path
        if (
            file.is_symlink()
            and (new := self.links.retarget(path, old := os.readlink(file))) != old
        ):
            file.unlink()
            file.symlink_to(new)
            self._stand_ins[path] = self._identity(path)

    def _restore_converted(self, files: list[str]) -> None:
        """A check must read the bytes that it would in place: LFS content, the user's line ends."""
        filtered = self._filtered_among(files)
        source, own = self._source.root, self.root
        resized = {p for p in files if _size(f"{source}/{p}") != _size(f"{own}/{p}")}
        converted = filtered | resized
        differing = Disk(self._source).differences(self._tree.oid).all if converted else frozenset()
        for path in filtered & differing:
            self._smudge(path)
            self._stand_ins[path] = self._identity(path)
        for path in converted - differing:
            (own / path).unlink()
            if (source / path).stat().st_size > LARGEST_COPIED_FILE:
                self.links.link_tracked(path)
            else:
                shutil.copy(source / path, own / path)
            self._stand_ins[path] = self._identity(path)

    def _filtered_among(self, files: list[str]) -> set[str]:
        if not self._filters:
            return set()
        asked = process.nul_joined(files)
        found = self._repo.records("check-attr", "-z", "--stdin", "filter", stdin=asked)
        pairs = zip(found[::3], found[2::3], strict=True)
        return {path for path, name in pairs if f"filter.{name}" in self._filters}

    def _smudge(self, path: str) -> None:
        """Where the filter fails, as LFS does on a missing object, the stored form stays."""
        file = self.root / path
        smudged = self._repo.git_dir / "smudged"
        command = ["cat-file", "--filters", f"--path={path}", str(self._tree.blob_id(path))]
        with self._source.start(*command) as git, smudged.open("wb") as output:
            assert git.stdout
            shutil.copyfileobj(git.stdout, output)
        if git.returncode == 0:
            shutil.copymode(file, smudged)
            smudged.replace(file)

    def _identity(self, path: str) -> tuple[int, int]:
        try:
            status = (self.root / path).lstat()
        except OSError:
            return 0, 0
        return status.st_ino, status.st_mtime_ns


def _size(path: str) -> int | None:
    try:
        return os.lstat(path).st_size
    except OSError:
        return None


def _trim(folder: Path | str) -> int:
    """Delete the large files, which the next run writes again, and add up the rest."""
    total = 0
    for entry in list(os.scandir(folder)):
        status = entry.stat(follow_symlinks=False)
        if not is_link(status) and entry.is_dir():
            total += _trim(entry.path)
        elif status.st_size > LARGEST_KEPT_FILE:
            os.unlink(entry)
        else:
            total += status.st_size
    return total
