"""What a push sends, from what git or a hook framework tells its hook."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.walks import Range


class Push(NamedTuple):
    ref: str | None
    """The ref on the remote."""
    span: Range
    unpublished: Range
    """The part of the span that the remote has under no ref at all."""

    @property
    def branch(self) -> str | None:
        is_branch = self.ref and self.ref.startswith("refs/heads/")
        return str(self.ref).removeprefix("refs/heads/") if is_branch else None


def from_pre_push(repo: Repository, lines: str, remote: str | None) -> Iterator[Push]:
    """A plain hook's stdin, which names every ref."""
    for *_, new, ref, old in _fields(lines, 4):
        yield from _push(repo, ref, old, new, _on_remote(remote))


def from_pre_receive(repo: Repository, lines: str) -> Iterator[Push]:
    for old, new, ref in _fields(lines, 3):
        yield from _push(repo, ref, old, new, ("--branches", "--tags"))


def from_framework(repo: Repository, environ: Mapping[str, str]) -> Iterator[Push]:
    """pre-commit and prek name only the first ref, and leave out what they cannot work out."""
    old, new, local, ref, remote = (
        environ.get(f"PRE_COMMIT_{name}")
        for name in ("FROM_REF", "TO_REF", "LOCAL_BRANCH", "REMOTE_BRANCH", "REMOTE_NAME")
    )
    if not new and not local and (branch := repo.branch()):
        # Run by hand: judge what `git push` would send.
        ref = f"refs/heads/{branch}"
        old = repo.text("for-each-ref", "--format=%(upstream)", ref)
    yield from _push(repo, ref, old, new or local or "HEAD", _on_remote(remote))


def _fields(lines: str, count: int) -> Iterator[list[str]]:
    for line in filter(None, lines.replace("\r", "").split("\n")):
        if len(fields := line.rsplit(" ", count - 1)) != count:
            raise GitError(f'"{line[:80]}" is not what git sends this hook; let git call it')
        yield fields


def _on_remote(remote: str | None) -> tuple[str, ...]:
    return (f"--remotes={remote}",) if remote else ()


def _push(
    repo: Repository, ref: str | None, old: str | None, new: str, published: tuple[str, ...]
) -> Iterator[Push]:
    """Nothing for a deletion, or for a tag on something other than a commit."""
    if not (tip := repo.objects.commit(new)):
        return
    # After someone else's push, the remote's tip can be a commit that this clone lacks.
    known = (base.oid,) if old and (base := repo.objects.commit(old)) else ()
    yield Push(ref, Range(tip, known or published), Range(tip, (*known, *published)))
