"""What the push hook owes to the push, beside its verdict."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.git import lfs_hook, pushes
from phasegate_hooks.git.repository import Repository

LONG_SECONDS = 60


class Sending(NamedTuple):
    pushes: list[pushes.Push]
    remote: str | None
    """None if the hook was run by hand."""
    url: str
    refs: str
    """git's lines for a pre-push hook. A framework keeps them to itself."""


def sending(
    repo: Repository, refs: str, remote: str | None, url: str | None, environ: Mapping[str, str]
) -> Sending:
    if remote or refs.strip():
        return Sending([*pushes.from_pre_push(repo, refs, remote)], remote, url or "", refs)
    remote, url = (environ.get(f"PRE_COMMIT_REMOTE_{part}") for part in ("NAME", "URL"))
    return Sending([*pushes.from_framework(repo, environ)], remote, url or "", "")


def upload_for_lfs(repo: Repository, sent: Sending) -> list[Reason]:
    """Where our hook, or the framework's that runs it, has taken the place of LFS's."""
    is_real = sent.pushes and (sent.remote or sent.refs)
    if not is_real or not lfs_hook.has_objects(repo) or lfs_hook.is_installed(repo):
        return []
    if not sent.remote:
        raise RefusalError(Code.GIT, Why.LFS_REMOTE_UNKNOWN())
    ref, tip = sent.pushes[0].ref or "HEAD", sent.pushes[0].span.tip.oid
    first = f"{ref} {tip} {ref} {'0' * len(tip)}\n"
    lfs_hook.upload(sent.remote, sent.url or sent.remote, sent.refs or first)
    return [] if sent.refs else [Why.LFS_FIRST_REF_ONLY(ref=ref)]


def lateness(sent: Sending, seconds: float) -> Iterator[Reason]:
    """git connects before it runs the hook. Over HTTP it connects again afterwards."""
    can_be_dropped = sent.remote and not sent.url.startswith("http") and not os.path.isdir(sent.url)
    if can_be_dropped and seconds >= LONG_SECONDS:
        yield Why.PUSH_TOOK_LONG(seconds=seconds)
