"""Hashes of files on disk. Each is read once, and then remembered by its stamp."""

import hashlib
import os
from collections.abc import Callable, Mapping
from typing import Protocol

from phasegate_hooks.basics.text import file_size
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git.objects import ObjectInfo
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.inputs.stamps import Stamps


class Hasher(Protocol):
    def update(self, data: bytes, /) -> None: ...

    def hexdigest(self) -> str: ...


class Hashes:
    def __init__(self, repo: Repository, progress: Progress) -> None:
        self._repo = repo
        self._progress = progress
        self._stamps = Stamps(repo)

    def of(
        self,
        files: Mapping[str, os.stat_result],
        algorithm: str = "sha256",
        new: Callable[[], Hasher] | None = None,
    ) -> dict[str, str]:
        """`files` are repository paths or absolute ones. `new` is for a hash of one's own."""
        if not files:
            return {}
        new = new or (lambda: hashlib.new(algorithm, usedforsecurity=False))
        stamp = self._stamps.of
        keys = {path: (algorithm, path, stamp(status)) for path, status in files.items()}
        known = zip(keys, self._repo.store.get_many([*keys.values()]), strict=True)
        digests = {path: digest for path, digest in known if digest}
        if not (unknown := [path for path in files if path not in digests]):
            return digests
        # Only a file whose next write would show in its stamp can be remembered by it.
        settled = {path for path in unknown if Stamps.settle(stamp(files[path]))}
        done, total = 0, file_size(sum(files[path].st_size for path in unknown))
        doing = Why.HASHING(paths=unknown)
        try:
            with self._progress.working(doing, lambda: f"{file_size(done)} of {total}"):
                for path in unknown:
                    hasher = new()
                    with open(os.path.join(self._repo.root, path), "rb", buffering=0) as stream:
                        while block := stream.read(MIB):
                            hasher.update(block)
                            done += len(block)
                        if stamp(os.fstat(stream.fileno())) != stamp(files[path]):
                            raise RefusalError(Code.WRITE_CONFLICT, Why.FILE_IN_FLUX(path=path))
                    digests[path] = hasher.hexdigest()
        finally:
            # Also after Ctrl-C: an hour of hashing must not start again.
            self._repo.store.put_many(
                (keys[path], digests[path]) for path in settled & digests.keys()
            )
        return digests

    def of_blob(self, blob: ObjectInfo, algorithm: str, new: Callable[[], Hasher] | None) -> str:
        """The hash of a blob, which is remembered if the blob is large."""
        hasher = new() if new else hashlib.new(algorithm, usedforsecurity=False)
        if blob.size < MIB:
            hasher.update(self._repo.objects.read(blob.oid))
            return hasher.hexdigest()
        if known := self._repo.store.get(algorithm, blob.oid):
            return str(known)
        with self._repo.start("cat-file", "blob", blob.oid) as git:
            assert git.stdout
            while block := git.stdout.read(MIB):
                hasher.update(block)
        if git.returncode:
            raise GitError(f"object {blob.oid} cannot be read; run `git fsck`")
        self._repo.store.put(algorithm, blob.oid, value=hasher.hexdigest())
        return hasher.hexdigest()
