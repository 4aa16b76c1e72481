"""Reading a project's files from a subject, and remembering those that have passed their schema.

What is remembered lets a hook skip PyYAML and jsonschema, which cost more than all else it does.
"""

import json
import marshal
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import CONFIG, PHASES, STATE, Format
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.contract.state import Entry, State
from phasegate_hooks.evidence.store import Store, checksum, digest
from phasegate_hooks.git.subjects import Subject

_MOST_IN_MEMORY = 64
_TYPES: dict[Format, Callable[[Any], Any]] = {PHASES: Flow.from_json, CONFIG: Settings.from_json}


class Document(NamedTuple):
    value: Any = None
    """A Flow, a State, Settings, or else what the file holds. None if it is absent or invalid."""
    problems: tuple[Problem, ...] = ()
    untyped: Any = None
    """What a YAML file holds, valid or not."""

    @property
    def exists(self) -> bool:
        return self.value is not None or bool(self.problems)


class Documents:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: dict[tuple[str, str, str], Document] = {}
        self._valid_entries: set[str] | None = None
        self._last_history: tuple[list[Any], tuple[Entry, ...]] = [], ()

    def load(self, subject: Subject, format: Format, path: str) -> Document:
        if not subject.exists(path):
            return Document()
        blob = subject.blob_id(path)
        key = (format.name, path, blob or "")
        document = self._recent.pop(key, None) or self._load(subject, format, path, blob)
        if blob:
            self._recent[key] = document
            if len(self._recent) > _MOST_IN_MEMORY:
                del self._recent[next(iter(self._recent))]
        return document

    def parse(self, format: Format, path: str, data: bytes, identity: str = "") -> Document:
        identity = identity or digest(data)
        if (known := self._store.get(format.name, identity)) is not None:
            return self._valid(format, json.loads(data) if format.is_json else known)
        from phasegate_hooks.contract.reading import Reader

        entries: list[str] = []

        def is_known(entry: Any) -> bool:
            entries.append(_entry_digest(entry))
            return entries[-1] in self._entries_known_for(path)

        value, problems = Reader(format, path, data).read(is_known)
        if problems:
            return Document(None, tuple(problems), value if format != STATE else None)
        if entries and not self._entries_known_for(path).issuperset(entries):
            self._entries_known_for(path).update(entries)
            self._store.put("entries", path, value=entries)
        # JSON is quick to read, and can be large, so only the fact that it is valid is kept.
        self._store.put(format.name, identity, value=format.is_json or _without_extensions(value))
        return self._valid(format, value)

    def _load(self, subject: Subject, format: Format, path: str, blob: str | None) -> Document:
        is_link = subject.link_target(path) is not None
        if is_link or (data := subject.read(path, format.max_bytes + 1)) is None:
            message = "this is a link or a folder; put the file itself here"
            return Document(problems=(Problem((), message, format.code, path),))
        return self.parse(format, path, data, blob or "")

    def _valid(self, format: Format, value: Any) -> Document:
        if format != STATE:
            typed = _TYPES[format](value) if format in _TYPES else value
            return Document(typed, (), value)
        # A walk reads one state after another, each with nearly the history of the last.
        history, (seen, entries) = value["history"], self._last_history
        shared = min(len(history), len(seen))
        if history[:shared] != seen[:shared]:
            shared = 0
        state = State.from_json(value | {"history": history[shared:]})
        self._last_history = history, entries[:shared] + state.history
        return Document(state._replace(history=self._last_history[1]))

    def _entries_known_for(self, path: str) -> set[str]:
        if self._valid_entries is None:
            self._valid_entries = set(self._store.get("entries", path) or ())
        return self._valid_entries


def locate(subject: Subject, format: Format, path: str, found: Iterable[Problem]) -> list[Problem]:
    if not (found := list(found)):
        return []
    if (data := subject.read(path, format.max_bytes)) is None:
        return [problem._replace(file=path, code=problem.code or format.code) for problem in found]
    from phasegate_hooks.contract.reading import Reader

    return Reader(format, path, data).locate(found)


def _entry_digest(entry: Any) -> str:
    """Unlike equality, it tells 1 from true. It is the quickest such encoding of parsed JSON."""
    try:
        return checksum("entry", marshal.dumps(entry, 2))
    except ValueError:  # Nested far beyond our limit, as the schema is about to say.
        return ""


def _without_extensions(value: Any) -> Any:
    """Aliases under an `x-` key can expand to far more than the file's size."""
    if isinstance(value, dict):
        return {key: _without_extensions(v) for key, v in value.items() if key[:2] != "x-"}
    return [*map(_without_extensions, value)] if isinstance(value, list) else value
