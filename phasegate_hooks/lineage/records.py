"""The records that a subject holds. What was parsed once is remembered, so hooks need no parser."""

import posixpath
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.basics.text import one_line
from phasegate_hooks.contract.errors import MalformedError, Problem
from phasegate_hooks.contract.layout import MIB, RUN, RUNS_FOLDER
from phasegate_hooks.contract.runs import RunRecord, run_file
from phasegate_hooks.git.subjects import Subject, Tree
from phasegate_hooks.inputs.documents import LoadedDocument, load_document
from phasegate_hooks.lineage.dvc.dvc_ignore import is_hidden_from_dvc
from phasegate_hooks.store import digest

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


class Records:
    """One project's view of a subject. Paths are the repository's, and names the project's."""

    def __init__(self, subject: Subject, root: str) -> None:
        self.subject = subject
        self.root = root
        self._documents: dict[str, Any] = {}

    def name(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.root}")

    def located(self, error: UnreadableError) -> str:
        _, cause, _, file, line, column, *_ = error.problems[0]
        place = f"{self.name(file)}:{line}:{column}" if line else self.name(file)
        is_record = is_within(file, join(self.root, RUNS_FOLDER))
        if is_record and not error.problems[0].needs_newer_release:
            return one_line(f"{place}: {cause} (or delete the record, and make it anew)")
        return one_line(f"{place}: {cause}")

    def run_names(self) -> list[str]:
        folder = self.subject.follow(join(self.root, RUNS_FOLDER))
        names = [] if folder is None else self.subject.file_names(folder)
        return sorted(it[:-5] for it in names if it.endswith(".json") and it[0] != ".")

    def run_record(self, name: str) -> RunRecord | None:
        path = self.subject.follow(join(self.root, run_file(name)))
        value, problems, _ = load_document(self.subject, RUN, path) if path else LoadedDocument()
        if problems:
            raise UnreadableError(*problems)
        return value and RunRecord.from_json(name, value)

    @cached_property
    def dvc_files(self) -> list[str]:
        """Every dvc.lock and .dvc file that DVC reads: a pipeline can write anywhere."""
        subject = self.subject
        if isinstance(subject, Tree):
            named = subject.paths_containing("dvc")
            listed = [path for path in named if re.search(r"(^|/)dvc\.lock\Z|[^/]\.dvc\Z", path)]
        else:
            options = ("-z", "--cached", "--others", "--exclude-standard", "--", *_PATHSPECS)
            listed = sorted({*filter(subject.exists, subject.repo.records("ls-files", *options))})
        return [path for path in listed if not is_hidden_from_dvc(subject, path)]

    def document(self, path: str) -> Any:
        """What DVC reads from one of its files or a file of parameters. None if it is absent."""
        if path not in self._documents:
            self._documents[path] = self._parsed(path)
        return self._documents[path]

    def _parsed(self, path: str) -> Any:
        real, store = self.subject.follow(path), self.subject.repo.store
        try:
            if real is None or (data := self.subject.read(real, LARGEST_DVC_FILE + 1)) is None:
                return None
        except OSError as error:
            raise UnreadableError.of(path, f"{error.strerror}; make it readable") from None
        if len(data) > LARGEST_DVC_FILE:
            raise UnreadableError.of(
                path, f"it is larger than the limit of {LARGEST_DVC_FILE // MIB} MiB"
            )
        key = "dvc", posixpath.splitext(path)[1], self.subject.blob_id(real) or digest(data)
        if (value := store.get(*key)) is None:
            from phasegate_hooks.lineage.dvc.dvc_syntax import parse

            try:
                store.put(*key, value=(value := parse(path, data)))
            except MalformedError as error:
                problem = Problem((), error.reason, None, path, error.line, error.column)
                raise UnreadableError(problem) from None
        return value


def run_records(subject: Subject, root: str) -> list[RunRecord]:
    """The run records that can be read."""
    records, found = Records(subject, root), []
    for name in records.run_names():
        with suppress(UnreadableError):
            found.append(records.run_record(name))
    return [record for record in found if record]
