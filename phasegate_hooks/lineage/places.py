"""A file, a folder or a glob that a record or ml.yml names."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from phasegate_hooks.basics.paths import is_within, normalised
from phasegate_hooks.basics.patterns import Pattern, Without
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.records import Records


class Place:
    def __init__(
        self,
        records: Records,
        name: str,
        recorded: Manifest = (),
        *,
        is_literal: bool = False,
        is_legacy: bool = False,
        left_out: Collection[str] = (),
    ) -> None:
        """`name` is from the project's root. `recorded` are digests, of which one has to match."""
        self._records = records
        self.name = name = posixpath.normpath(name)
        self.recorded = recorded
        self._left_out = left_out
        self.is_legacy = is_legacy
        """DVC hashed it as it did before version 3."""
        self.input = self.as_input(name) if is_literal else name
        """As one of a check's inputs."""
        special = None if is_literal else re.search(r"[^/]*[*?[\\]", name)
        start = special.start() if special else len(name)
        self.glob = name[start:]
        self.path = normalised(records.root, name[:start])
        """In the repository, up to the glob."""

    @staticmethod
    def as_input(name: str) -> str:
        """The pattern that selects only this path."""
        return re.sub(r"[*?[\\]", r"\\\g<0>", name)

    @cached_property
    def pattern(self) -> Pattern:
        """Beyond links, so that two names for one file meet."""
        path = self._records.subject.follow(self.path) or self.path
        left_out = [it for it in self._left_out if it != path and is_within(it, path)]
        return Without(path, self.glob, left_out) if left_out else Pattern(path, self.glob)

    def without(self, paths: Collection[str]) -> "Place":
        is_literal = not self.glob
        return Place(self._records, self.name, self.recorded, is_literal=is_literal, left_out=paths)

    @property
    def leaves_repository(self) -> bool:
        return Pattern(self.path, self.glob).leaves_repository

    @property
    def is_file(self) -> bool:
        return any(not it.files and not it.digest.endswith(".dir") for it in self.recorded)

    @property
    def is_dvc(self) -> bool:
        return any(it.algorithm == "dvc" for it in self.recorded)

    def files(self, contents: "Contents") -> set[str]:
        """Without hidden ones, and without the .dvc files that stand in for absent data."""
        tracked, ignored = contents.shown(self.pattern)
        return {*(path for path in tracked if not path.endswith(".dvc")), *ignored}

    def digests(self, contents: "Contents") -> Iterator[Resource]:
        """As a run record has them, the cheaper first. None if it is absent."""
        for digest in (contents.as_stored, contents.by_bytes, contents.as_program):
            if found := digest(self.pattern.prefix, self.glob, self.pattern):
                yield found._replace(name=self.name)

    def is_as_recorded(self, contents: "Contents") -> bool:
        recorded = {it[:3] for it in self.recorded}
        return any(it[:3] in recorded for it in self.digests(contents))

    def overlaps(self, output: "Place") -> bool:
        """Can it select a file of that file or folder?"""
        path = output.pattern.prefix
        if self.glob and output.is_file:
            return self.pattern.matches(path)
        return self.pattern.reaches(path)

    def holds(self, other: "Place") -> bool:
        """Do the names alone show that it selects all of the other?"""
        return self.pattern.key == other.pattern.key or self.pattern.matches(other.pattern.prefix)

    def is_near(self, folder: str) -> bool:
        """Is the folder above it, or inside it?"""
        return is_within(self.pattern.prefix, folder) or self.pattern.reaches(folder)
