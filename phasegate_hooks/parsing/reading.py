"""From a file's bytes to a value that has passed its schema, or to problems with positions.

This module brings in PyYAML and jsonschema, so the hooks import it only for a new document.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from phasegate_hooks.contract.errors import MalformedError, Pointer, Problem
from phasegate_hooks.contract.layout import CONFIG, MIB, ML, PHASES, STATE, Format
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.parsing import json_syntax, schema, yaml_syntax

MAX_PROBLEMS = 200
_CONFLICT_MARKER = re.compile(r"\n(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)


class Reader:
    """One of the project's files, as read from some subject."""

    def __init__(self, format: Format, path: str, data: bytes) -> None:
        self.format = format
        self.path = path
        self._data = data

    def read(
        self, is_known_entry: Callable[[Any], bool] = lambda _: False
    ) -> tuple[Any, list[Problem]]:
        """The value and all that is wrong with it.

        The schema is slow and a history only grows, so entries known to be valid are passed over.
        """
        try:
            value = self._parse()
        except MalformedError as error:
            place = self.path, error.line, error.column
            return None, [Problem((), error.reason, self.format.code, *place)]
        faults: dict[Problem, None] = {}
        for fault in self._faults(value, is_known_entry):
            if len(faults) == MAX_PROBLEMS:
                faults[Problem((), f"only the first {MAX_PROBLEMS} problems are shown")] = None
                break
            faults[fault] = None
        return value, self.locate(faults)

    def locate(self, faults: Iterable[Problem]) -> list[Problem]:
        faults = list(faults)
        at = self._positions({fault.pointer for fault in faults}) if faults else {}
        located = (
            Problem(pointer, reason, code or self.format.code, self.path, *at[pointer])
            for pointer, reason, code, *_ in faults
        )
        return sorted(located, key=lambda problem: (problem.line, problem.column))

    @cached_property
    def _text(self) -> str:
        encoding = json.detect_encoding(self._data)
        try:
            return self._data.decode(encoding)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(encoding, errors="replace")
            message = f"this is not {error.encoding.upper()} text; save the file as UTF-8"
            raise MalformedError.at(before, len(before), message) from None

    @cached_property
    def _yaml(self) -> yaml_syntax.Node:
        return yaml_syntax.parse(self._text)

    def _parse(self) -> Any:
        if len(self._data) > self.format.max_bytes:
            fix = "blank stdout and stderr in old entries" if self.format == STATE else "shorten it"
            limit = f"{self.format.max_bytes // MIB} MiB"
            raise MalformedError(f"the file is larger than the limit of {limit}; {fix}")
        if marker := _CONFLICT_MARKER.search(f"\n{self._text}"):
            by_hand = "the file holds git conflict markers; finish the merge by hand"
            reason = Why.STATE_IN_CONFLICT() if self.format == STATE else by_hand
            raise MalformedError.at(self._text, marker.start(), reason)
        if self.format.is_json:
            if self.format != STATE and not self._text.strip():
                raise MalformedError("the file is empty")
            return json_syntax.parse(self._text)
        return {} if self._yaml.value is None and self.format in (CONFIG, ML) else self._yaml.value

    def _faults(self, value: Any, is_known_entry: Callable[[Any], bool]) -> Iterator[Problem]:
        if newer := schema.newer_version(self.format, value):
            yield newer
            return
        if self.format == STATE:
            yield from _state_faults(value, is_known_entry)
            return
        yield from schema.problems_in(self.format, value, self._as_typed)
        if self.format == PHASES:
            yield from _repeats(self._yaml)

    def _as_typed(self, pointer: Pointer) -> str | None:
        return None if self.format.is_json else self._yaml.find(pointer).typed

    def _positions(self, pointers: set[Pointer]) -> dict[Pointer, tuple[int, int]]:
        if self.format.is_json:
            return json_syntax.positions(self._text, pointers)
        nodes = {pointer: self._yaml.find(pointer) for pointer in pointers}
        return {pointer: (node.line, node.column) for pointer, node in nodes.items()}


def _state_faults(value: Any, is_known_entry: Callable[[Any], bool]) -> Iterator[Problem]:
    new: list[int] = []
    if isinstance(value, dict) and isinstance(history := value.get("history"), list):
        new = [n for n, entry in enumerate(history) if not is_known_entry(entry)]
        value = value | {"history": [history[n] for n in new]}

    def in_file(pointer: Pointer) -> Pointer:
        match pointer:
            case ("history", int(n), *rest):
                return ("history", new[n], *rest)
        return pointer

    return schema.problems_in(STATE, value, lambda _: None, in_file)


def _repeats(root: yaml_syntax.Node) -> Iterator[Problem]:
    """An id or a check prefix that stands twice, which no JSON Schema can see."""
    first_lines: dict[tuple[str, str], int] = {}
    for noun, pointer, node in _names(root):
        if not isinstance(node.value, str):
            continue
        if line := first_lines.get((noun, node.value)):
            yield Problem(pointer, f'{noun} "{node.value}" is already on line {line}; list it once')
        else:
            first_lines[noun, node.value] = node.line


def _names(root: yaml_syntax.Node) -> Iterator[tuple[str, Pointer, yaml_syntax.Node]]:
    def members(node: yaml_syntax.Node, *keys: str) -> dict[str | int, yaml_syntax.Node]:
        for key in keys:
            if key not in node.children:
                return {}
            node = node.children[key]
        return node.children

    for n, phase in members(root, "phases").items():
        if "id" in phase.children:
            yield "phase id", ("phases", n, "id"), phase.children["id"]
        for m, check in members(phase, "exit", "checks").items():
            yield "check", ("phases", n, "exit", "checks", m), check
