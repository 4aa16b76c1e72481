"""Writing down all that a commit hook reads, for its memo.

Files and processes are seen where Python meets the system, so no code can forget to report one.
Whatever is not understood there, a check's process above all, ends the recording without a memo.
"""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, ClassVar

from phasegate_hooks.evidence.stamps import is_settled
from phasegate_hooks.evidence.store import PACKAGE, write_atomically
from phasegate_hooks.git.reads import Reads
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.hooks import memo
from phasegate_hooks.views.terminal import Line

_CAN_BE_ASKED_AGAIN = ("version", "config", "ls-files", "check-ignore", "symbolic-ref")
_READ_TREES = ("ls-tree", "diff-tree", "hash-object")
_OTHER_PROCESSES = ("os.fork", "os.forkpty", "os.exec", "os.posix_spawn", "os.system")
_EVENTS = {"open", "os.scandir", "os.listdir", "subprocess.Popen", *_OTHER_PROCESSES}
_SMALLEST_PIPE = 4096


class Recording(Reads):
    _running: ClassVar["Recording | None"] = None

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._own = (f"{repo.own_dir}/", f"{repo.shared_dir}/")
        self._memo = memo.Memo()
        self._folders: set[str] = set()
        self._is_narrowed = False
        self._started_ns = time.time_ns()
        # Python announces the opening of a file to an audit hook, but not these.
        self._real = {name: getattr(os, name) for name in ("stat", "lstat", "readlink", "access")}

    def __enter__(self) -> "Recording":
        with suppress(OSError):
            (self._repo.own_dir / memo.NAME).unlink()
        _listen()
        os.stat = self._noting(self._real["stat"], self._memo.stats)
        os.lstat = self._noting(self._real["lstat"], self._memo.lstats)
        os.readlink = self._after_a_look(self._real["readlink"], os.lstat)
        os.access = self._after_a_look(self._real["access"], os.stat)
        Recording._running = self._repo.reads = self
        return self

    def __exit__(self, *_: object) -> None:
        self.unrepeatable()

    def tracked(self, path: str) -> None:
        if not self._is_narrowed:
            self._memo.tracked.add((_slashed(path),))

    @contextmanager
    def only(self, *places: tuple[str, ...]) -> Iterator[None]:
        self._memo.tracked.update((_slashed(folder), *texts) for folder, *texts in places)
        was_narrowed, self._is_narrowed = self._is_narrowed, True
        try:
            yield
        finally:
            self._is_narrowed = was_narrowed

    def answered(self, args: Sequence[str], stdin: bytes, code: int, output: bytes) -> None:
        if len(stdin) > _SMALLEST_PIPE:
            self.unrepeatable()
        elif args[0] in _CAN_BE_ASKED_AGAIN:
            self._memo.answers[tuple(args), stdin] = code, memo.digest(output)

    def unrepeatable(self) -> None:
        vars(os).update(self._real)
        Recording._running, self._repo.reads = None, Reads()

    def keep(self, lines: Iterable[Line]) -> None:
        """End with a memo, if the next commit could be answered by one."""
        repo, found = self._repo, self._memo
        if Recording._running is not self or self._is_own(str(repo.root)):
            return
        parents = repo.parents_of_next_commit()
        self._look_into_folders()
        self.unrepeatable()
        looks = [*found.stats.values(), *found.lstats.values()]
        if len(parents) != 1 or not all(is_settled(it[0], self._started_ns) for it in looks if it):
            return
        names = {*os.environ, *repo.env} - {"GIT_INDEX_FILE"}
        found.env = {it: repo.env.get(it) for it in names if repo.env.get(it) != os.getenv(it)}
        found.top, found.tree = str(repo.root), parents[0].tree
        found.lines = [([span[:] for span in it.spans], (it.indent, it.fit)) for it in lines]
        with suppress(OSError):
            # It does not if this commit changes what was read, or if that has changed meanwhile.
            if found.holds():
                write_atomically(repo.own_dir / memo.NAME, found.to_bytes())

    def _noting(
        self, real: Callable[..., os.stat_result], looks: dict[str, memo.Look]
    ) -> Callable[..., os.stat_result]:
        def noting(path: Any, **options: Any) -> os.stat_result:
            if options and options != {"follow_symlinks": True}:
                if options == {"follow_symlinks": False}:
                    return os.lstat(path)
                self.unrepeatable()
            if isinstance(path, int):  # It was seen when it was opened.
                return real(path)
            if self._is_own(name := os.fsdecode(path)):
                self._note_presence(name)
                return real(path, **options)
            try:
                status = real(path, **options)
            except OSError:
                looks.setdefault(name, None)
                raise
            looks.setdefault(name, memo.seen(status))
            return status

        return noting

    def _after_a_look(self, real: Callable[..., Any], look: Callable[[Any], object]) -> Any:
        def looking(path: Any, *arguments: Any, **options: Any) -> Any:
            if options:
                self.unrepeatable()
            with suppress(OSError):
                look(path)
            return real(path, *arguments, **options)

        return looking

    def _is_own(self, path: str) -> bool:
        return f"{path}/".startswith(self._own)

    def _note_presence(self, path: str, *, is_opened: bool = False) -> None:
        """What we keep under .git is named by what it stands for. A miss is made up for anyway."""
        try:
            self._real["lstat"](path)
            self._memo.presence.setdefault(path, True)
        except OSError:
            if not is_opened:
                self._memo.presence.setdefault(path, False)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            program, *args = map(str, arguments[1])
            known = ("cat-file", *_CAN_BE_ASKED_AGAIN, *_READ_TREES * self._is_narrowed)
            if program != "git" or args[0] not in known or arguments[3] != self._repo.env:
                self.unrepeatable()
        elif event in _OTHER_PROCESSES:
            self.unrepeatable()
        elif event == "open" and not isinstance(arguments[0], int):
            path, _, flags = arguments
            if self._is_own(path := os.fsdecode(path)):
                if not flags & (os.O_WRONLY | os.O_RDWR):
                    self._note_presence(path, is_opened=True)
            else:
                with suppress(OSError):
                    os.stat(path)
        elif event in ("os.scandir", "os.listdir"):
            if not isinstance(arguments[0], str | os.PathLike):
                self.unrepeatable()
            elif not self._is_own(folder := os.fsdecode(arguments[0])):
                self._folders.add(folder)

    def _look_into_folders(self) -> None:
        """Python does not say what was asked of a folder's entries, so all of each one counts.

        That this is later than the reading does no harm: a memo holds only what is older than both.
        """
        found = self._memo
        for folder in [*self._folders]:
            prefix, names = os.path.join(folder, ""), memo.listing(folder)
            if prefix.startswith(f"{PACKAGE}/"):  # Bytecode comes and goes beside our own files.
                names = [name for name in names or () if name.endswith((".py", ".json"))]
            else:
                found.listings[folder], names = names, [".", *(names or ())]
            for path in map(prefix.__add__, names):
                with suppress(OSError):
                    look = found.lstats.get(path) or memo.seen(os.lstat(path))
                    if look and stat.S_ISLNK(look[-1]):
                        os.stat(path)


@cache
def _listen() -> None:
    """An audit hook cannot be taken back, so one serves every recording of the process."""
    # The hook is still called at exit, after Python has set this module's globals to None.
    recordings = Recording

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if not (recording := recordings._running) or event not in _EVENTS:
            return
        # Imports are left out: our own code is watched by its edition, and Python's by its version.
        if not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
            recording._hear(event, arguments)

    sys.addaudithook(hear)


def _slashed(path: str) -> str:
    return f"/{path}/" if path else "/"
