"""The commit hook's last pass, with all that it read. While none of that changes, it stands.

This runs before anything else is imported, so it uses only what Python has loaded at its start.
It knows no rule of the gate: `recording` writes down what the real path reads.
"""

import marshal
import os
import sys
from _blake2 import blake2b

from phasegate_hooks.git.spawning import Spawned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from phasegate_hooks.views.terminal import Fit

NAME = "last-pass"
# git sets these anew for each commit. Its own answers cover the index, and no check sees either.
_PASSING = ("GIT_INDEX_FILE", "GIT_AUTHOR_")
_CHANGES = ["-r", "-z", "--no-renames", "--ignore-submodules=none"]
_REGULAR = ("000", "100")

Look = tuple[int, ...] | None


class Memo:
    def __init__(self) -> None:
        self.top = ""
        self.env: dict[str, str | None] = {}
        """How git's environment differs from ours."""
        self.tree = ""
        self.tracked: set[tuple[str, ...]] = set()
        """The places where HEAD and the index must equal `tree`, as in `Reads.only`."""
        self.answers: dict[tuple[tuple[str, ...], bytes], tuple[int, bytes]] = {}
        """By git's arguments and input: its exit code and a digest of its output."""
        self.stats: dict[str, Look] = {}
        self.lstats: dict[str, Look] = {}
        self.listings: dict[str, list[str] | None] = {}
        self.presence: dict[str, bool] = {}
        self.lines: list[tuple[list[tuple[str, str]], tuple[int, Fit]]] = []
        """What the hook said."""

    def to_bytes(self) -> bytes:
        payload = marshal.dumps(vars(self))
        return _seal(payload) + payload

    def holds(self) -> bool:
        changed = {**os.environ, **self.env}
        env = {name: value for name, value in changed.items() if value is not None}

        def ask(*args: str, stdin: bytes = b"") -> Spawned:
            return Spawned(["-C", self.top, *args], env, stdin)

        queries = [ask(*args, stdin=stdin) for args, stdin in self.answers]
        diffs = [
            ask("diff-index", "--cached", "--ita-invisible-in-index", *_CHANGES, self.tree, "--"),
            ask("diff-tree", *_CHANGES, self.tree, "HEAD", "--"),
        ]
        is_disk_same = self._is_disk_same()
        answers = [(code, digest(output)) for code, output in map(Spawned.finish, queries)]
        changes = [*map(Spawned.finish, diffs)]
        return (
            is_disk_same
            and answers == [*self.answers.values()]
            and not any(code or self._is_touched(output) for code, output in changes)
        )

    def _is_disk_same(self) -> bool:
        return (
            all(os.path.lexists(path) == was for path, was in self.presence.items())
            and all(listing(path) == was for path, was in self.listings.items())
            and all(look(path, follow=True) == was for path, was in self.stats.items())
            and all(look(path, follow=False) == was for path, was in self.lstats.items())
        )

    def _is_touched(self, raw_diff: bytes) -> bool:
        fields = os.fsdecode(raw_diff).split("\0")
        for header, path in zip(fields[::2], fields[1::2], strict=False):
            # A link or a submodule can lead anywhere, and so can a conflict.
            if header[1:4] not in _REGULAR or header[8:11] not in _REGULAR or header[-1] == "U":
                return True
            path, has_other_spellings = f"/{path}/", not path.isascii()
            for folder, *texts in self.tracked:
                if folder.startswith(path) or (
                    path.startswith(folder)
                    and (has_other_spellings or all(text in path for text in texts))
                ):
                    return True
        return False


def recall() -> Memo | None:
    """git starts a hook at the top, and names its folder wherever that is not `.git`."""
    try:
        with open(f"{os.environ.get('GIT_DIR', '.git')}/phasegate/{NAME}", "rb") as file:
            seal, payload = file.read(16), file.read()
        if seal != _seal(payload):
            return None
        vars(memo := Memo()).update(marshal.loads(payload))
        return memo if memo.holds() else None
    except OSError:
        return None


def look(path: str, *, follow: bool) -> Look:
    try:
        return seen(os.stat(path, follow_symlinks=follow))
    except OSError:
        return None


def seen(status: os.stat_result) -> Look:
    return status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size, status.st_mode


def listing(folder: str) -> list[str] | None:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return None


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


def _seal(payload: bytes) -> bytes:
    """Shows damage, and that a memo was written by another installation or for another call."""
    env = sorted(item for item in os.environ.items() if not item[0].startswith(_PASSING))
    user = None
    if sys.platform != "win32":
        user = os.getuid()
    call = sys.version, sys.executable, __file__, sys.argv[1:], os.getcwd(), user, env
    return blake2b(payload, key=digest(ascii(call).encode()), digest_size=16).digest()
