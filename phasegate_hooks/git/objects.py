"""Objects, read through one long-lived `git cat-file`."""

import os
import re
import subprocess
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from phasegate_hooks.git import process


class ObjectInfo(NamedTuple):
    oid: str
    type: str
    size: int


class Commit(NamedTuple):
    oid: str
    tree: str
    parents: tuple[str, ...]


class Objects:
    def __init__(self, start: "Callable[..., subprocess.Popen[bytes]]") -> None:
        self._start = start
        self._batches: dict[str, subprocess.Popen[bytes]] = {}
        self._commits: dict[str, Commit] = {}
        self.tree = lru_cache(maxsize=4096)(self._tree)

    def open(self, mode: str = "--batch") -> "subprocess.Popen[bytes]":
        if mode not in self._batches:
            self._batches[mode] = self._start("cat-file", mode)
        return self._batches[mode]

    def close(self) -> None:
        while self._batches:
            self._batches.popitem()[1].communicate()

    def header(self, name: str) -> ObjectInfo | None:
        return self._ask("--batch-check", name)

    def content(self, name: str, most: int | None = None) -> tuple[ObjectInfo, bytes] | None:
        """The object that `name` resolves to. Only its first `most` bytes are read."""
        if not (header := self._ask("--batch", name)):
            return None
        stream = self._batches["--batch"].stdout
        assert stream
        if most is None or header.size <= most:
            return header, stream.read(header.size + 1)[:-1]
        data = stream.read(most)
        process.abandon(self._batches.pop("--batch"))
        return header, data

    def read(self, oid: str, most: int | None = None) -> bytes:
        if not (found := self.content(oid, most)):
            raise process.GitError(f"object {oid} is missing from this clone; run `git fsck`")
        return found[1]

    def commit(self, revision: str) -> Commit | None:
        """A walk meets each commit twice. Only an id is sure to name the same one again."""
        if revision in self._commits:
            return self._commits[revision]
        if commit := self._read_commit(revision):
            self._commits[commit.oid] = commit
        return commit

    def _read_commit(self, revision: str) -> Commit | None:
        # Peeling is a second request: after `:/text`, a suffix would be part of the text.
        found = self.content(revision, most=1 << 20)
        if found and found[0].type == "tag":
            found = self.content(f"{found[0].oid}^{{commit}}")
        if not found or found[0].type != "commit":
            return None
        links = re.findall(rb"^(?:tree|parent) (\w+)$", found[1].partition(b"\n\n")[0], re.M)
        tree, *parents = (oid.decode() for oid in links)
        return Commit(found[0].oid, tree, tuple(parents))

    def _tree(self, oid: str) -> dict[str, tuple[bytes, bytes]]:
        """Mode and raw id by name."""
        entry = rb"(\d+) ([^\0]+)\0(.{%d})" % (len(oid) // 2)
        entries = re.findall(entry, self.read(oid), re.DOTALL)
        return {os.fsdecode(name): (mode, raw) for mode, name, raw in entries}

    def _ask(self, mode: str, name: str) -> ObjectInfo | None:
        if "\n" in name:
            return None
        batch = self.open(mode)
        assert batch.stdin
        assert batch.stdout
        try:
            os.write(batch.stdin.fileno(), os.fsencode(f"{name}\n"))
            answer = batch.stdout.readline().split()
        except BrokenPipeError:
            answer = []
        if not answer:
            raise process.failure(batch, self._batches.pop(mode).communicate()[1])
        if not answer[-1].isdigit():
            return None
        return ObjectInfo(answer[0].decode(), answer[1].decode(), int(answer[2]))
