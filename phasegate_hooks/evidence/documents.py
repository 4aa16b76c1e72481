"""Reading a project's files from a subject, and remembering those that have passed their schema.

What is remembered lets a hook skip PyYAML and jsonschema, which cost more than all else it does.
"""

import json
import marshal
from collections.abc import Callable, Iterable
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import CONFIG, PHASES, STATE, Format
from phasegate_hooks.contract.settings import Settings
from phasegate_hooks.contract.state import Entry, State
from phasegate_hooks.evidence.store import Store, checksum, digest
from phasegate_hooks.git.subjects import Subject

if TYPE_CHECKING:
    from phasegate_hooks.contract.known_history import KnownHistory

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
        self.store = store
        self._recent: dict[tuple[str, str, str], Document] = {}
        self._valid_entries: set[str] | None = None
        self._histories: dict[str, tuple[bytes, tuple[Entry, ...]] | KnownHistory] = {}
        """The last valid state at each path. Most runs read no second one to compare it with."""
        self._invalid: dict[str, tuple[str, Document]] = {}
        """The last invalid file at each path. One on disk has no blob id to be remembered by."""
        self._rests: dict[bytes, State] = {}
        self._rests_read = count()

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
        is_comparable = format == STATE and path in self._histories and len(data) <= STATE.max_bytes
        if is_comparable and (state := self._from_known_history(path, data, identity)):
            return Document(state)
        if (invalid := self._invalid.get(path)) and invalid[0] == identity:
            return invalid[1]
        document = self._parse_whole(format, path, data, identity)
        if document.problems:
            self._invalid[path] = identity, document
        elif format == STATE:
            self._histories[path] = data, document.value.history
        return document

    def _parse_whole(self, format: Format, path: str, data: bytes, identity: str) -> Document:
        if (known := self.store.get(format.name, identity)) is not None:
            return _valid(format, json.loads(data) if format.is_json else known)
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
            self.store.put("entries", path, value=entries)
        # JSON is quick to read, and can be large, so only the fact that it is valid is kept.
        self.store.put(format.name, identity, value=format.is_json or _without_extensions(value))
        return _valid(format, value)

    def _from_known_history(self, path: str, data: bytes, identity: str) -> State | None:
        """None if it shares no entry with the last. Also if it has problems, to be located."""
        from phasegate_hooks.contract.known_history import KnownHistory

        known = self._histories[path]
        known = self._histories[path] = KnownHistory(*known) if isinstance(known, tuple) else known
        if not (cut := known.cut(data)) or not (rest := self._rest(path, cut.rest, identity)):
            return None
        state = rest._replace(history=cut.shared + rest.history)
        self._histories[path] = known.extended(data, cut, state.history)
        return state

    def _rest(self, path: str, rest: bytes, identity: str) -> State | None:
        if rest in self._rests:
            return self._rests[rest]
        if self.store.get(STATE.name, identity):
            value = json.loads(rest)
        else:
            from phasegate_hooks.contract.reading import Reader

            known = self._entries_known_for(path)
            value, problems = Reader(STATE, path, rest).read(lambda e: _entry_digest(e) in known)
            if problems:
                return None
            # The many states of a walk would push the cached passes out of the store.
            if next(self._rests_read) < _MOST_IN_MEMORY:
                self.store.put(STATE.name, identity, value=True)
        if not (state := State.from_json(value)).history:
            self._rests[rest] = state
        return state

    def _load(self, subject: Subject, format: Format, path: str, blob: str | None) -> Document:
        is_link = subject.link_target(path) is not None
        if is_link or (data := subject.read(path, format.max_bytes + 1)) is None:
            message = "this is a link or a folder; put the file itself here"
            return Document(problems=(Problem((), message, format.code, path),))
        return self.parse(format, path, data, blob or "")

    def _entries_known_for(self, path: str) -> set[str]:
        if self._valid_entries is None:
            self._valid_entries = set(self.store.get("entries", path) or ())
        return self._valid_entries


def locate(subject: Subject, format: Format, path: str, found: Iterable[Problem]) -> list[Problem]:
    if not (found := list(found)):
        return []
    if (data := subject.read(path, format.max_bytes)) is None:
        return [problem._replace(file=path, code=problem.code or format.code) for problem in found]
    from phasegate_hooks.contract.reading import Reader

    return Reader(format, path, data).locate(found)


def _valid(format: Format, value: Any) -> Document:
    if format == STATE:
        return Document(State.from_json(value))
    return Document(_TYPES[format](value) if format in _TYPES else value, (), value)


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
