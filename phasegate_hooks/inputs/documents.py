"""Reading a project's files from a subject, and remembering those that have passed their schema.

What is remembered lets a hook skip PyYAML and jsonschema, which cost more than all else it does.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import CONFIG, PHASES, STATE, Format
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.contract.state import State
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.inputs.state_versions import Abridged, StateVersion
from phasegate_hooks.store import Store, digest

_TYPES: dict[Format, Callable[[Any], Any]] = {
    PHASES: Flow.from_json,
    CONFIG: Settings.from_json,
}
_valid_entries: set[str] = set()
"""A merge moves entries, and a walk must not validate them again for that."""
_last_state: StateVersion | None = None


class LoadedDocument(NamedTuple):
    value: Any = None
    """A Flow, a State, Settings, or else what the file holds. None if it is absent or invalid."""
    problems: tuple[Problem, ...] = ()
    untyped: Any = None
    """What a YAML file holds, valid or not."""

    @property
    def exists(self) -> bool:
        return self.value is not None or bool(self.problems)


def load_document(subject: Subject, format: Format, path: str) -> LoadedDocument:
    if not subject.exists(path):
        return LoadedDocument()
    store, blob = subject.repo.store, subject.blob_id(path)
    if blob and not format.is_json and (known := store.get(format.name, blob)) is not None:
        return _valid(format, known)
    is_link = not blob and subject.link_target(path) is not None
    if is_link or (data := subject.read(path, format.max_bytes + 1)) is None:
        message = "this is a link or a folder; put the file itself here"
        return LoadedDocument(problems=(Problem((), message, format.code, path),))
    return parse_document(store, format, path, data, blob)


def parse_document(
    store: Store, format: Format, path: str, data: bytes, blob: str | None = None
) -> LoadedDocument:
    key = format.name, blob or digest(data)
    if format == STATE:
        return _parse_state(store, key, path, data)
    if (known := store.get(*key)) is not None:
        return _valid(format, json.loads(data) if format.is_json else known)
    value, problems = _read(format, path, data)
    if problems:
        return LoadedDocument(None, tuple(problems), value)
    # JSON is quick to read, and can be large, so only the fact that it is valid is kept.
    store.put(*key, value=format.is_json or _without_extensions(value))
    return _valid(format, value)


def _parse_state(store: Store, key: tuple[str, str], path: str, data: bytes) -> LoadedDocument:
    global _last_state
    last = _last_state
    abridged = last.abridge(data) if last and len(data) <= STATE.max_bytes else Abridged(data)
    if store.get(*key):
        value = json.loads(abridged.data)
    else:
        value, problems = _read(STATE, path, abridged.data)
        if problems and abridged.skipped:
            # A problem has to name its place in the whole file.
            abridged = Abridged(data)
            value, problems = _read(STATE, path, data)
        if problems:
            return LoadedDocument(None, tuple(problems))
        _valid_entries.update(map(repr, value["history"]))
        store.put(*key, value=True)
    _last_state = version = StateVersion(data, abridged, State.from_json(value))
    return LoadedDocument(version.state)


def _read(format: Format, path: str, data: bytes) -> tuple[Any, list[Problem]]:
    from phasegate_hooks.parsing.reading import Reader

    # Unlike equality, `repr` tells 1 from true.
    return Reader(format, path, data).read(lambda entry: repr(entry) in _valid_entries)


def locate(subject: Subject, format: Format, path: str, found: Iterable[Problem]) -> list[Problem]:
    if not (found := list(found)):
        return []
    if (data := subject.read(path, format.max_bytes)) is None:
        return [problem._replace(file=path, code=problem.code or format.code) for problem in found]
    from phasegate_hooks.parsing.reading import Reader

    return Reader(format, path, data).locate(found)


def _valid(format: Format, value: Any) -> LoadedDocument:
    return LoadedDocument(_TYPES[format](value) if format in _TYPES else value, (), value)


def _without_extensions(value: Any) -> Any:
    """Aliases under an `x-` key can expand to far more than the file's size."""
    if isinstance(value, dict):
        return {key: _without_extensions(v) for key, v in value.items() if key[:2] != "x-"}
    return [*map(_without_extensions, value)] if isinstance(value, list) else value
