"""Adding a supersedes entry to the bytes of phases.yml, and keeping the comments."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from phasegate_hooks.contract.errors import MalformedError
from phasegate_hooks.parsing import yaml_syntax

# ruamel.yaml drops what stands above a document's start.
_HEAD = r"(?:(?:[ \t]*(?:#.*)?\n|%.*\n)*---[ \t]*(?:#.*)?\n)?"


def with_entry(data: bytes, entry: dict[str, str]) -> bytes | None:
    """None unless the result reads as the same document with that one entry more."""
    encoding = json.detect_encoding(data)
    text = data.decode(encoding).replace("\r\n", "\n")
    head, body = re.split(f"\\A({_HEAD})", text, maxsplit=1)[1:]
    try:
        if not isinstance(expected := yaml_syntax.parse(text).value, dict):
            return None
        expected["supersedes"] = [*expected.get("supersedes", ()), entry]
        text = head + _rewritten(body, entry)
        if yaml_syntax.parse(text).value != expected:
            return None
    except (YAMLError, MalformedError):
        return None
    return text.replace("\n", "\r\n" if "\r\n" in data.decode(encoding) else "\n").encode(encoding)


def _rewritten(text: str, entry: dict[str, str]) -> str:
    # The plugin reads only indented dashes, and one line a value.
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1 << 30
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(text)
    if document.fa.flow_style():
        _unfold(document)
    if "supersedes" not in document:
        document.insert([*document].index("version") + 1, "supersedes", CommentedSeq())
        _move_comment(document, "version", item := _item(entry))
    elif notes := document["supersedes"]:
        _move_comment(notes[-1], [*notes[-1]][-1], item := _item(entry))
    else:
        _move_comment(document, "supersedes", item := _item(entry))
    document["supersedes"].fa.set_block_style()
    document["supersedes"].append(item)
    yaml.dump(document, stream := io.StringIO())
    return stream.getvalue()


def _item(entry: dict[str, str]) -> CommentedMap:
    return CommentedMap({key: DoubleQuotedScalarString(value) for key, value in entry.items()})


def _move_comment(owner: CommentedMap, key: str, item: CommentedMap) -> None:
    """The lines below a value count as its comment, though they speak of what follows."""
    comment = owner.ca.items.get(key, [None] * 4)[2]
    own, _, below = comment.value.partition("\n") if comment else ("", "", "")
    if below:
        comment.value = f"{own}\n"
        item.yaml_add_eol_comment("#", last := [*item][-1])
        item.ca.items[last][2].value = f"\n{below}"


def _unfold(node: Any) -> None:
    """For a file in JSON's style, which would come out as one line."""
    if isinstance(node, CommentedMap | CommentedSeq) and node:
        node.fa.set_block_style()
        for child in node.values() if isinstance(node, CommentedMap) else node:
            _unfold(child)


def as_lines(entry: dict[str, str]) -> str:
    """The entry as YAML, for someone to paste."""
    return "- " + "\n  ".join(f"{key}: {json.dumps(value)}" for key, value in entry.items())
