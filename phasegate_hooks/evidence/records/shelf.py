"""The records that a subject holds. What was parsed once is remembered, so hooks need no parser."""

import os
import posixpath
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from phasegate_hooks.contract.errors import MalformedError, Problem
from phasegate_hooks.contract.layout import MIB, RUN, RUNS_FOLDER, is_within, join
from phasegate_hooks.contract.runs import RunRecord, run_file
from phasegate_hooks.contract.text import one_line
from phasegate_hooks.evidence.store import Store, digest
from phasegate_hooks.git import process
from phasegate_hooks.git.subjects import Subject, Tree

LARGEST_DVC_FILE = 32 * MIB
_PATHSPECS = (":(glob)**/dvc.lock", ":(glob)**/?*.dvc")


class UnreadableError(Exception):
    def __init__(self, *problems: Problem) -> None:
        super().__init__(problems)
        self.problems = problems

    @classmethod
    def of(cls, path: str, cause: str) -> "UnreadableError":
        """For a fault that has no line."""
        return cls(Problem((), cause, None, path, 0, 0))

    @property
    def file(self) -> str:
        return self.problems[0].file


class Shelf:
    """One project's view of a subject. Paths are the repository's, and names the project's."""

    def __init__(self, subject: Subject, root: str, store: Store | None = None) -> None:
        self.subject = subject
        self.root = root
        self.store = store or _store(subject.repo.shared_dir / "cache")
        self._documents: dict[str, Any] = {}

    def name(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.root}")

    def located(self, error: UnreadableError) -> str:
        _, cause, _, file, line, column, *_ = error.problems[0]
        place = f"{self.name(file)}:{line}:{column}" if line else self.name(file)
        is_record = is_within(file, join(self.root, RUNS_FOLDER))
        return one_line(
            f"{place}: {cause}{' (or delete the record, and make it anew)' * is_record}"
        )

    def run_names(self) -> list[str]:
        folder = self.subject.follow(join(self.root, RUNS_FOLDER))
        names = [] if folder is None else self.subject.file_names(folder)
        return sorted(it[:-5] for it in names if it.endswith(".json") and it[0] != ".")

    def run_record(self, name: str) -> RunRecord | None:
        path = join(self.root, run_file(name))
        value = self._parsed(path, RUN.max_bytes, _run_record)
        return value and RunRecord.from_json(name, value)

    @cached_property
    def dvc_files(self) -> list[str]:
        """Every dvc.lock and .dvc file: a pipeline can write anywhere in the repository."""
        if isinstance(self.subject, Tree):
            with self.subject.repo.reads.only(("", "dvc.lock"), ("", ".dvc")):
                return _dvc_files_in(self.subject)
        options = ("-z", "--cached", "--others", "--exclude-standard")
        listed = process.split(self.subject.repo.run("ls-files", *options, "--", *_PATHSPECS))
        return sorted({path for path in listed if self.subject.exists(path)})

    def document(self, path: str) -> Any:
        """What DVC reads from one of its files or a file of parameters. None if it is absent."""
        if path not in self._documents:
            self._documents[path] = self._parsed(path, LARGEST_DVC_FILE, _dvc_document)
        return self._documents[path]

    def _parsed(self, path: str, limit: int, parse: Callable[[str, bytes], Any]) -> Any:
        if (real := self.subject.follow(path)) is None:
            return None
        kind = parse.__name__, posixpath.splitext(path)[1]
        blob = self.subject.blob_id(real)
        if blob and (value := self.store.get(kind, blob)) is not None:
            return value
        try:
            if (data := self.subject.read(real, limit + 1)) is None:
                return None
        except OSError as error:
            raise UnreadableError.of(path, f"{error.strerror}; make it readable") from None
        if len(data) > limit:
            raise UnreadableError.of(path, f"it is larger than the limit of {limit // MIB} MiB")
        if blob or (value := self.store.get(kind, digest(data))) is None:
            value = parse(path, data)
            self.store.put(kind, blob or digest(data), value=value)
        return value


def run_records(subject: Subject, root: str, store: Store | None = None) -> list[RunRecord]:
    """Those that can be read."""
    shelf, records = Shelf(subject, root, store), []
    for name in shelf.run_names():
        try:
            records.append(shelf.run_record(name))
        except UnreadableError:
            continue
    return [record for record in records if record]


_store: Callable[[Path], Store] = lru_cache(maxsize=1)(Store)


@lru_cache(maxsize=4)
def _dvc_files_in(tree: Tree) -> list[str]:
    # ls-tree knows no globs, and would list every file.
    empty = tree.repo.text("hash-object", "-t", "tree", os.devnull)
    options = ("-r", "-z", "--name-only")
    return process.split(tree.repo.run("diff-tree", *options, empty, tree.oid, "--", *_PATHSPECS))


def _run_record(path: str, data: bytes) -> Any:
    from phasegate_hooks.contract.reading import Reader

    value, problems = Reader(RUN, path, data).read()
    if problems:
        raise UnreadableError(*problems)
    return value


def _dvc_document(path: str, data: bytes) -> Any:
    from phasegate_hooks.evidence.records.dvc_syntax import parse

    try:
        return parse(path, data)
    except MalformedError as error:
        problem = Problem((), error.reason, None, path, error.line, error.column)
        raise UnreadableError(problem) from None
