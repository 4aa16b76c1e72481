"""The private checkout: a tree laid out on disk without touching the user's.

It is a repository of its own that borrows the user's objects. `git worktree add` would fire
hooks, `--work-tree` would repoint submodules, and `git archive` would drop export-ignore files.
"""

import json
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.git import process
from phasegate_hooks.git.ctimes import Ctimes
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.links import Links
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Node, Tree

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


@contextmanager
def private_checkout(
    tree: Tree, ctimes: Ctimes, on_wait: Callable[[], None]
) -> Iterator["Checkout"]:
    home = tree.repo.own_dir.resolve()
    home.mkdir(exist_ok=True)
    lock = FileLock(home / "checkout.lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        on_wait()
        lock.acquire()
    checkout = Checkout(tree, home / "checkout", home / "checkout.index", ctimes)
    try:
        try:
            checkout.lay()
        except (GitError, OSError):
            checkout.discard()
            checkout.lay()
        yield checkout
    finally:
        try:
            checkout.clear()
        except KeyboardInterrupt:
            checkout.discard()
            raise
        finally:
            lock.release()


class Checkout:
    def __init__(self, tree: Tree, root: Path, index: Path, ctimes: Ctimes) -> None:
        """The index lies outside the checkout's own .git, where no check can change it."""
        self.root = root
        self._tree = tree
        self._source = source = tree.repo
        self._index = index
        self._stand_ins: dict[str, tuple[int, int]] = {}
        self._submodules: list[Checkout] = []
        self._ctimes = ctimes
        self._links = Links(source.root, root, ctimes)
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
        self.disk = Disk(self._repo)

    def lay(self) -> None:
        self._make_repository()
        self._repo.run("read-tree", "--reset", "-u", self._tree.oid)
        self._repo.run("clean", "-ffdxq")
        shutil.copy2(self._index, self._repo.git_dir / "index")
        files = []
        for record in process.split(self._repo.run("ls-files", "-z", "--stage")):
            details, _, path = record.partition("\t")
            mode, oid, _ = details.split()
            node = Node(mode.encode(), oid)
            if node.is_submodule:
                self._lay_submodule(path, node)
            elif node.is_link:
                self._retarget_link(path)
            else:
                files.append(path)
        self._restore_converted(files)
        self.link_ignored()

    def link_ignored(self) -> None:
        self._links.update(Disk(self._source).ignored())
        # A rule such as `.venv/` does not match the link that stands for that folder.
        rules = ("\n/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in self._links.whole)
        with (self._repo.git_dir / "info" / "exclude").open("ab") as exclude:
            exclude.write(os.fsencode("".join(rules)))
        for submodule in self._submodules:
            submodule.link_ignored()

    def altered(self) -> set[str]:
        """What checks have changed here, ignored files apart."""
        intact = {path for path, was in self._stand_ins.items() if self._identity(path) == was}
        return set(self.disk.differences(self._tree.oid).all) - intact

    def clear(self) -> None:
        """Take away all that belongs to the user, and whatever is too large to keep."""
        # Deleting through a link that a check has left here could reach the user's own files.
        inner = [*(sub.root for sub in self._submodules), *(self.root / p for p in self._stand_ins)]
        if any(folder != folder.resolve() for folder in {self.root, *(p.parent for p in inner)}):
            self.discard()
            return
        try:
            self._links.close()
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
        self._links.close()
        remove(self.root)
        remove(self._index)
        self._stand_ins, self._submodules = {}, []
        self._links = Links(self._source.root, self.root, self._ctimes)

    def _make_repository(self) -> None:
        """Made anew for each run, so that nothing a check did to it can last."""
        source, git_dir = self._source, self._repo.git_dir
        if self.root.is_symlink():
            self.root.unlink()
        remove(git_dir)
        remove(self._index.with_name(f"{self._index.name}.lock"))
        self.root.mkdir(parents=True, exist_ok=True)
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

    def _lay_submodule(self, path: str, node: Node) -> None:
        remove(self.root / path)
        (self.root / path).mkdir()
        if inner := self._tree.submodule(path, node):
            self._submodules.append(
                Checkout(inner, self.root / path, self.root / path / ".git/own", self._ctimes)
            )
            self._submodules[-1].lay()

    def _retarget_link(self, path: str) -> None:
        file = self.root / path
        if (
            file.is_symlink()
            and (new := self._links.retarget(path, old := os.readlink(file))) != old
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
                self._links.link_file(path)
            else:
                shutil.copy(source / path, own / path)
            self._stand_ins[path] = self._identity(path)

    def _filtered_among(self, files: list[str]) -> set[str]:
        if not self._filters:
            return set()
        asked = process.nul_joined(files)
        found = process.split(self._repo.run("check-attr", "-z", "--stdin", "filter", stdin=asked))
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


def remove(path: Path) -> None:
    """Remove whatever is there, even if a check made it read-only. Links are not followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for folder, folders, files in os.walk(path):
            # A file's mode is shared with the user's. Only Windows needs it changed to delete it.
            for name in [".", *folders, *(files if os.name == "nt" else ())]:
                if not os.path.islink(os.path.join(folder, name)):
                    os.chmod(os.path.join(folder, name), stat.S_IRWXU)
        shutil.rmtree(path)


def _size(path: str) -> int | None:
    try:
        return os.lstat(path).st_size
    except OSError:
        return None


def _trim(folder: Path | str) -> int:
    """Delete the large files, which the next run writes again, and add up the rest."""
    total = 0
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            total += _trim(entry.path)
        elif (size := entry.stat(follow_symlinks=False).st_size) > LARGEST_KEPT_FILE:
            os.unlink(entry)
        else:
            total += size
    return total
