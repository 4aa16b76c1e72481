"""DVC's files and files of parameters, read as DVC reads them, into values that JSON can hold.

YAML goes through DVC's own library: our reader would take `1_000` for text.
"""

import ast
import json
import math
import posixpath
import re
import tomllib
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from phasegate_hooks.contract.errors import MalformedError
from phasegate_hooks.lineage.dvc.dvc_templates import as_text

_MOST_VALUES = 1_000_000
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)


def parse(path: str, data: bytes) -> dict[str, Any]:
    text = data.decode("utf-8-sig", "replace")
    if marker := _CONFLICT_MARKER.search(text):
        cause = "the file holds git conflict markers; finish the merge"
        raise MalformedError.at(text, marker.start(), cause)
    load = _LOADERS.get(posixpath.splitext(path)[1].lower(), _yaml)
    try:
        with warnings.catch_warnings(action="ignore"):
            value = _plain(load(data.decode("utf-8-sig")) or {}, iter(range(_MOST_VALUES)))
    except UnicodeDecodeError:
        raise MalformedError("this is not UTF-8 text; save the file as UTF-8") from None
    except MarkedYAMLError as error:
        mark = error.problem_mark
        raise _invalid(error.problem, mark.line + 1, mark.column + 1) from None
    except json.JSONDecodeError as error:
        raise _invalid(error.msg, error.lineno, error.colno) from None
    except SyntaxError as error:
        raise _invalid(error.msg, error.lineno or 1, error.offset or 1) from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise _invalid(error, 0, 0) from None
    if not isinstance(value, dict):
        raise MalformedError("the file must be a map of keys and values")
    return value


def _invalid(cause: object, line: int, column: int) -> MalformedError:
    return MalformedError(f"{cause}; correct the file, or restore it from git", line, column)


def _plain(value: Any, budget: Iterator[int]) -> Any:
    if next(budget, None) is None:
        raise ValueError(f"it has more than {_MOST_VALUES:,} values after alias expansion")
    if isinstance(value, dict):
        return {as_text(key): _plain(item, budget) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, budget) for item in value]
    if isinstance(value, set):
        return sorted(map(str, value))
    is_number = isinstance(value, int) or (isinstance(value, float) and not math.isnan(value))
    return value if is_number or value is None else str(value)


def _yaml(text: str) -> Any:
    return YAML(typ="safe").load(text)


def _assigned(body: list[ast.stmt], *, is_method: bool = False) -> dict[str, Any]:
    """The literals that a module, its classes and their `__init__` assign. Nothing is run."""
    found: dict[str, Any] = {}
    for statement in body:
        match statement:
            case ast.ClassDef():
                found[statement.name] = _assigned(statement.body)
            case ast.FunctionDef(name="__init__"):
                found |= _assigned(statement.body, is_method=True)
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                with suppress(ValueError):
                    match target:
                        case ast.Name(name) if not is_method:
                            found[name] = ast.literal_eval(value)
                        case ast.Attribute(ast.Name("self"), name):
                            found[name] = ast.literal_eval(value)
    return found


_LOADERS: dict[str, Any] = {
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".py": lambda text: _assigned(ast.parse(text).body),
}
