"""YAML 1.2 values with their positions.

PyYAML's loaders speak YAML 1.1, where `010` is 8 and `off` is false, let duplicate keys pass and
expand aliases without limit. So values are built here from its parser's events.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from phasegate_hooks.contract.errors import MalformedError, Pointer
from phasegate_hooks.contract.layout import MAX_DEPTH, MAX_NODES, TOO_DEEP

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_DECIMAL = re.compile(r"[-+]?[0-9]{1,99}")
_OTHER_BASE = re.compile(r"0o[0-7]{1,99}|0x[0-9a-fA-F]{1,99}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_CORE}str")
_TAGS: dict[str, type] = {
    "!": object,
    **{f"{_CORE}{kind.__name__}": kind for kind in (str, int, float, bool)},
    f"{_CORE}null": type(None),
    f"{_CORE}seq": list,
    f"{_CORE}map": dict,
}
_PASTED = {
    "```": "delete the lines of backticks, which are Markdown",
    "\N{NO-BREAK SPACE}": "this line or the one above has a no-break space; type a plain one",
}
_ADVICE = {
    "escape": "write paths with /, or use single quotes",
    "mapping values": "put quotes around text that holds a colon, and check the indentation",
    "cannot start any token": "indent with spaces, not tabs, and quote text that starts with @",
}


class Node(NamedTuple):
    value: Any
    line: int
    column: int
    children: dict[str | int, "Node"]
    typed: str | None = None
    """A scalar as it stands in the file."""
    size: int = 1
    height: int = 0

    def find(self, pointer: Pointer) -> "Node":
        """The node at the pointer, or the deepest one on the way there."""
        node = self
        for step in pointer:
            if step not in node.children:
                break
            node = node.children[step]
        return node


def parse(text: str) -> Node:
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text):
        message = f"the control character {control[0]!a} is not allowed; delete it"
        raise MalformedError.at(text, control.start(), message)
    try:
        return _Builder(yaml.parse(text, _LOADER)).document()
    except yaml.MarkedYAMLError as error:
        cause = " ".join(filter(None, (error.problem, error.context)))
        if "nesting depth" in cause:  # Newer parsers look ahead, and stop before we can.
            raise MalformedError(TOO_DEEP, *_at(error.problem_mark)) from None
        line, column = _at(error.problem_mark)
        nearby = "".join(text.split("\n")[max(0, line - 2) : line])
        pasted = (advice for sign, advice in _PASTED.items() if sign in nearby)
        advice = (advice for sign, advice in _ADVICE.items() if sign in cause)
        fix = [*pasted, *advice, "check the indentation, quotes and brackets here and just above"]
        raise MalformedError(f"not valid YAML: {cause}; {fix[0]}", line, column) from None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Node | None] = {}
        self._nodes = 0

    def document(self) -> Node:
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), depth=0)
                if root is None:
                    root = node
                elif node.value is not None:
                    raise _malformed(event, "a second YAML document starts here; keep only one")
        return root or Node(None, 1, 1, {})

    def _node(self, event: Any, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        self._count(event, 1)
        if event.tag and event.tag not in _TAGS:
            raise _malformed(event, f"the tag {event.tag} is not supported; remove it, or quote it")
        if event.anchor:
            self._anchors[event.anchor] = None
        is_scalar = isinstance(event, yaml.ScalarEvent)
        node = _scalar(event) if is_scalar else self._collection(event, depth + 1)
        node = _as_tagged(node, event)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any, depth: int) -> Node:
        if event.anchor not in self._anchors:
            message = f"*{event.anchor} names no anchor; if it is text, put it in quotes"
            raise _malformed(event, message)
        node = self._anchors[event.anchor]
        if node is None:
            message = f"*{event.anchor} is inside its own anchor, which makes a cycle; remove it"
            raise _malformed(event, message)
        if depth + node.height > MAX_DEPTH:
            raise _malformed(event, TOO_DEEP)
        self._count(event, node.size)
        return node

    def _collection(self, start: Any, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise _malformed(start, TOO_DEEP)
        counted_before = self._nodes
        items = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            items.append(self._node(event, depth))
        value: Any
        children: dict[str | int, Node]
        if isinstance(start, yaml.SequenceStartEvent):
            children, value = dict(enumerate(items)), [item.value for item in items]
        else:
            children = _members(items)
            value = {key: child.value for key, child in children.items()}
        size = self._nodes - counted_before + 1
        height = 1 + max((item.height for item in items), default=0)
        return Node(value, *_at(start.start_mark), children, None, size, height)

    def _count(self, event: Any, nodes: int) -> None:
        self._nodes += nodes
        if self._nodes > MAX_NODES:
            limit = f"the limit of {MAX_NODES:,} nodes after alias expansion"
            raise _malformed(event, f"the file passes {limit}; use fewer values or aliases")


def _members(items: list[Node]) -> dict[str | int, Node]:
    """A map's members, each placed at its key. Keys are read as typed, so `030:` stays "030"."""
    own: dict[str | int, Node] = {}
    merged: dict[str | int, Node] = {}
    for key, item in zip(items[::2], items[1::2], strict=True):
        if key.typed is None:
            raise MalformedError("a key must be text, not a list or a map", key.line, key.column)
        if key.typed in own:
            message = f'duplicate key "{key.typed}", first on line {own[key.typed].line}; keep one'
            raise MalformedError(message, key.line, key.column)
        if key.typed != "<<":
            own[key.typed] = item._replace(line=key.line, column=key.column)
            continue
        for source in item.children.values() if isinstance(item.value, list) else [item]:
            if not isinstance(source.value, dict):
                raise MalformedError("<< takes a map, or a list of maps", key.line, key.column)
            merged = source.children | merged
    return merged | own


def _scalar(event: Any) -> Node:
    is_text = event.tag in _TEXT_TAGS or (event.style and not event.tag)
    value = event.value if is_text else _plain(event.value)
    return Node(value, *_at(event.start_mark), {}, event.value)


def _as_tagged(node: Node, event: Any) -> Node:
    wanted = _TAGS.get(event.tag, object)
    if wanted is float and _DECIMAL.fullmatch(node.typed or ""):
        return node._replace(value=float(node.value))
    if wanted not in (object, type(node.value)):
        tag = event.tag.replace(_CORE, "!!")
        raise _malformed(event, f"this value is no {tag}; correct it, or remove the tag")
    return node


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _DECIMAL.fullmatch(text):
        return int(text)
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text


def _at(mark: Any) -> tuple[int, int]:
    return mark.line + 1, mark.column + 1


def _malformed(event: Any, message: str) -> MalformedError:
    return MalformedError(message, *_at(event.start_mark))
