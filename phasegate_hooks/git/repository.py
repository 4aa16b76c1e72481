"""A repository, and the questions that we ask about it as a whole."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Self

from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.git import process
from phasegate_hooks.git.objects import Commit, Objects
from phasegate_hooks.git.process import GitError
from phasegate_hooks.store import Store

# Editors set these, and they would change what our pathspecs mean.
_PATHSPEC_VARIABLES = [f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")]
# git lists them as local to a repository, yet passes them on to a submodule.
_CONFIG_VARIABLES = ("GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS")
_OPERATION_FILES = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "SQUASH_MSG": "squash merge",
}
_OPERATION_REFS = {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_VERSION = ("version",)
_CONFIG = ("config", "-z", "--list")
_BRANCH = ("symbolic-ref", "--quiet", "HEAD")


class NotARepositoryError(GitError):
    pass


class Repository:
    def __init__(
        self,
        root: Path,
        git_dir: Path,
        common_dir: Path,
        env: Mapping[str, str],
        local_variables: Sequence[str],
    ) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.env = dict(env)
        self.local_variables = local_variables
        """The variables that tie a git command to one repository."""
        self.options: list[str] = []
        self.objects = Objects(self.start)
        self.store = Store(common_dir / "phasegate")
        """What we remember, for all worktrees."""
        self._submodules: dict[str, Repository] = {}
        self._asked_ahead: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}

    @classmethod
    def discover(cls, folder: Path, environ: Mapping[str, str] = os.environ) -> "Repository":
        """The repository whose working tree holds `folder`."""
        env = _plumbing_environment(environ)
        index = env.pop("GIT_INDEX_FILE", None)
        if "GIT_WORK_TREE" not in env:
            # A linked worktree exports GIT_DIR alone, which makes git take any folder for the top.
            env.pop("GIT_DIR", None)
        asked = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--local-env-vars"]
        asking = process.start(["rev-parse", *asked], folder, env)
        try:
            output = process.finish(asking)
        except GitError:
            if any((above / ".git").exists() for above in (folder, *folder.parents)):
                raise
            step = WayOn(
                "Change to your project's folder, or make this one a repository", "git init"
            )
            raise NotARepositoryError(f"{folder} is not in a git working tree", step) from None
        top, git_dir, common_dir, *variables = os.fsdecode(output).split("\n")[:-1]
        root = Path(top)
        env |= {"GIT_DIR": git_dir, "GIT_WORK_TREE": top}
        if index:
            # Relative to the top, wherever the hook was started.
            env["GIT_INDEX_FILE"] = str(root / index)
        return cls(root, Path(git_dir), (folder / common_dir).resolve(), env, variables)

    @classmethod
    def receiving(cls, folder: Path) -> "Repository":
        """The repository of a pre-receive hook, whose variables lead to the quarantined objects."""
        env = _plumbing_environment(os.environ)
        output = process.finish(process.start(["rev-parse", "--absolute-git-dir"], folder, env))
        git_dir = Path(os.fsdecode(output).removesuffix("\n"))
        return cls(folder, git_dir, git_dir, env, ())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._asked_ahead:
            process.abandon(self._asked_ahead.popitem()[1])
        self.objects.close()
        self.store.close()
        for submodule in self._submodules.values():
            submodule.close()

    def ask_ahead(self) -> None:
        """Let git work on what every commit hook asks, while Python does something else."""
        for args in (_CONFIG, _BRANCH, _VERSION):
            self._asked_ahead[args] = self.start(*args)
        self.objects.open()

    def start(
        self, *args: str, index: Path | None = None, stdin: int | IO[bytes] = subprocess.PIPE
    ) -> "subprocess.Popen[bytes]":
        if not index:
            return process.start([*self.options, *args], self.root, self.env, stdin)
        # A split index would leave a shared part behind for each index of ours.
        command = [*self.options, "-c", "core.splitIndex=false", *args]
        return process.start(command, self.root, self.env | {"GIT_INDEX_FILE": str(index)}, stdin)

    def run(
        self,
        *args: str,
        index: Path | None = None,
        stdin: bytes | None = None,
        ok: Sequence[int] = (0,),
    ) -> bytes:
        started = self._asked_ahead.pop(args, None) or self.start(*args, index=index)
        return process.finish(started, stdin, ok)

    def records(
        self, *args: str, stdin: bytes | None = None, ok: Sequence[int] = (0,)
    ) -> list[str]:
        """The output of a command that ends each record with NUL."""
        return process.split(self.run(*args, stdin=stdin, ok=ok))

    def text(self, *args: str, index: Path | None = None, ok: Sequence[int] = (0,)) -> str:
        return os.fsdecode(self.run(*args, index=index, ok=ok)).removesuffix("\n")

    @property
    def own_dir(self) -> Path:
        """What we keep for this worktree."""
        return self.git_dir / "phasegate"

    @property
    def index_file(self) -> Path:
        return Path(self.env.get("GIT_INDEX_FILE") or self.git_dir / "index")

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        self.own_dir.mkdir(exist_ok=True)
        path = self.own_dir / f"scratch-{os.urandom(8).hex()}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    @contextmanager
    def scratch_index(self) -> Iterator[Path]:
        """A copy of the index. `write-tree` and `diff` lock and rewrite the one that they read."""
        with self.scratch_file() as copy:
            if self.index_file.exists():
                _share(self.index_file, copy)
            yield copy

    @cached_property
    def git_version(self) -> tuple[int, ...]:
        number = self.run(*_VERSION).split()[2]
        return tuple(map(int, number.split(b".")[:2]))

    @cached_property
    def config(self) -> dict[str, list[str]]:
        """Every value of each key."""
        values: dict[str, list[str]] = {}
        for item in self.records(*_CONFIG):
            key, _, value = item.partition("\n")
            values.setdefault(key, []).append(value)
        return values

    def detached_environment(
        self, environ: Mapping[str, str], *, with_config: bool = False
    ) -> dict[str, str]:
        """`environ` for a process whose git commands must not land on this repository."""
        dropped = set(self.local_variables).difference(_CONFIG_VARIABLES if with_config else ())
        return {
            name: value
            for name, value in environ.items()
            if name not in dropped and not name.startswith(("GIT_AUTHOR_", "GITHEAD_"))
        }

    def submodule(self, path: str) -> "Repository | None":
        """None if it is not checked out."""
        if path not in self._submodules and (self.root / path / ".git").exists():
            environ = self.detached_environment(self.env, with_config=True)
            self._submodules[path] = Repository.discover(self.root / path, environ)
        return self._submodules.get(path)

    def head(self) -> Commit | None:
        return self.objects.commit("HEAD")

    def commit(self, revision: str) -> Commit:
        if commit := self.objects.commit(revision):
            return commit
        if revision == "HEAD":
            raise GitError("this branch has no commit yet", WayOn("Make one", "git commit"))
        cause = f'"{revision}" is not a commit in this clone'
        # A clone has a branch of its own only for what has been checked out.
        if self.objects.commit(f"refs/remotes/origin/{revision}"):
            raise GitError(cause, WayOn("Name the remote's branch", f"origin/{revision}"))
        fetch = "git fetch --unshallow" if self.shallow_commits() else "git fetch"
        raise GitError(
            cause,
            WayOn("See what there is", "git log --oneline --all"),
            WayOn("Or fetch it", fetch),
        )

    def branch(self) -> str | None:
        ref = self.text(*_BRANCH, ok=(0, 1))
        return ref.removeprefix("refs/heads/") or None

    def parents_of_next_commit(self) -> list[Commit]:
        merge_head = self.git_dir / "MERGE_HEAD"
        merging = merge_head.read_text("ascii").split() if merge_head.exists() else []
        # A clean merge runs its hook before MERGE_HEAD is written.
        announced = [name.partition("_")[2] for name in self.env if name.startswith("GITHEAD_")]
        commits = map(self.objects.commit, dict.fromkeys(["HEAD", *merging, *announced]))
        return list(dict.fromkeys(filter(None, commits)))

    def operation_in_progress(self) -> str | None:
        files = (name for file, name in _OPERATION_FILES.items() if (self.git_dir / file).exists())
        refs = (name for ref, name in _OPERATION_REFS.items() if self.objects.commit(ref))
        return next(files, None) or next(refs, None)

    def shallow_commits(self) -> list[str]:
        shallow = self.common_dir / "shallow"
        return shallow.read_text("ascii").split() if shallow.exists() else []

    @cached_property
    def hooks_dir(self) -> Path:
        return self.root / self.text("rev-parse", "--git-path", "hooks")

    def as_typed(self, *paths: str) -> str:
        """The paths as words of a command, for where the user is."""
        # git starts a hook at the top, and says in this variable where that is.
        prefix = os.environ.get("GIT_PREFIX")
        here = self.root / prefix if prefix else Path.cwd()
        return shlex.join(Path(os.path.relpath(self.root / p, here)).as_posix() for p in paths)

    def ignored_among(self, paths: Sequence[str]) -> set[str]:
        """The untracked ones that an ignore rule matches, whether or not they exist."""
        if not paths:
            return set()
        # The ./ keeps a leading colon from being read as pathspec magic.
        asked = process.nul_joined(f"./{path}" for path in paths)
        # git gives up, with 128, at a path that is beyond a link or in a submodule.
        found = self.run("check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1, 128))
        return {path.removeprefix("./") for path in process.split(found)}


def _plumbing_environment(environ: Mapping[str, str]) -> dict[str, str]:
    env = {name: value for name, value in environ.items() if name not in _PATHSPEC_VARIABLES}
    # A replacement ref would show us a history other than the one that is pushed.
    env["GIT_NO_REPLACE_OBJECTS"] = "1"
    # Into a pipe, git would otherwise make a write for each commit of a walk.
    return env | {"GIT_FLUSH": "0"}


def _share(index: Path, copy: Path) -> None:
    """git replaces an index whole, so a hard link is as safe as a copy."""
    try:
        os.link(index, copy)
    except OSError:
        # The time matters: git distrusts the stat data of files that are no older than the index.
        written = index.stat().st_mtime_ns
        copy.write_bytes(index.read_bytes())
        os.utime(copy, ns=(written, written))
