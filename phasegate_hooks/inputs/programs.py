"""A digest of what a Python file or a notebook does, without its comments and layout.

Another Python may parse the same file into another tree. That can only make two digests differ.
"""

import ast
import hashlib
import json
import re
import warnings

# The comments that choose the interpreter, and a script's packages as `uv run` reads them.
_ENVIRONMENT = rb"(?m)\A#!.*|^# /// \w+$(?:\n#.*)+?\n# ///$"


def is_program(path: str) -> bool:
    return path.endswith((".py", ".ipynb"))


def program_digest(path: str, data: bytes) -> str | None:
    """None if it cannot be read as a program."""
    try:
        if path.endswith(".ipynb"):
            program: object = [*_cells(json.loads(data))]
        else:
            program = re.findall(_ENVIRONMENT, data.replace(b"\r\n", b"\n")), _parsed(data)
    except (SyntaxError, ValueError, KeyError, TypeError, RecursionError, MemoryError):
        return None
    return hashlib.sha256(ascii(program).encode()).hexdigest()


def _cells(notebook: dict[str, list[dict[str, object]]]) -> list[object]:
    found: list[object] = []
    for cell in (it for it in notebook["cells"] if it["cell_type"] == "code"):
        source = "".join(cell["source"])  # type: ignore[arg-type]
        metadata = cell.get("metadata")
        # Tags choose the cells that take parameters, and those that are skipped.
        tags = metadata.get("tags") or None if isinstance(metadata, dict) else None
        try:
            code = _parsed(source)
        except SyntaxError:  # It has magics.
            code = source.replace("\r\n", "\n").strip()
        found += [] if code == _parsed("") else [(code, tags)]
    return found


def _parsed(source: str | bytes) -> object:
    with warnings.catch_warnings(action="ignore"):
        return _plain(ast.parse(source))


def _plain(node: object) -> object:
    """Without empty fields, since each new Python adds some."""
    if isinstance(node, ast.Constant):
        return "Constant", node.value
    if isinstance(node, ast.AST):
        fields = ((name, it) for name, it in ast.iter_fields(node) if it is not None and it != [])
        return type(node).__name__, [(name, _plain(it)) for name, it in fields]
    return [*map(_plain, node)] if isinstance(node, list) else node
