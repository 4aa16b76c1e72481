"""The code behind a project's own metrics, as a digest that only a change to it can move."""

import ast
import hashlib
import warnings
from collections.abc import Iterator

from phasegate_hooks.contract.keys import Document
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.contract.ml_keys import own_metrics
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.inputs.programs import program_digest
from phasegate_hooks.lineage.code import code_run_by

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def files(subject: Subject, root: str, metric: Metric) -> list[str]:
    """The repository paths of the function's module, and of the project's that it imports."""
    return code_run_by(subject, root, root, metric.command)


def digests(subject: Subject, root: str, ml: Document) -> dict[str, str]:
    """By name. A function whose file is not there has none."""
    found = {}
    for metric in own_metrics(ml):
        paths = files(subject, root, metric)
        if paths or not metric.file:
            sources = [subject.read(str(subject.follow(path)), 4 * MIB) or b"" for path in paths]
            found[metric.name] = digest(metric.function.rpartition(":")[2], sources)
    return found


def digest(function: str, sources: list[bytes]) -> str:
    """Of the function and all that it mentions, and of what runs when the modules are imported."""
    modules, parts = [], []
    for source in sources:
        try:
            with warnings.catch_warnings(action="ignore"):
                modules.append([*_statements(ast.parse(source))])
        except (SyntaxError, ValueError, RecursionError):
            parts.append(hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest())
    needed = _needed({*function.split(".")}, [it for module in modules for it in module])
    for module in modules:
        kept = [statement for statement in module if statement in needed]
        # The order of imports is a formatter's matter.
        imports = sorted(ast.unparse(it) for it in kept if _is_import(it))
        text = "\n".join([*imports, *(ast.unparse(it) for it in kept if not _is_import(it))])
        if text:
            parts.append(program_digest("function.py", text.encode()) or text)
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]


def _statements(module: ast.Module) -> Iterator[ast.stmt]:
    """Without docstrings and the main block, and with an import for each name."""
    for node in ast.walk(module):
        if isinstance(node, (ast.Module, *_DEFINITIONS)) and ast.get_docstring(node) is not None:
            del node.body[0]
    for statement in module.body:
        if isinstance(statement, ast.Import):
            yield from (ast.Import([name]) for name in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            origin, level = statement.module, statement.level
            yield from (ast.ImportFrom(origin, [name], level) for name in statement.names)
        elif not isinstance(statement, ast.If) or not _is_main_block(statement):
            yield statement


def _needed(names: set[str], statements: list[ast.stmt]) -> set[ast.stmt]:
    """A name is sought in every module, which can only add to what is found."""
    needed: set[ast.stmt] = set()
    bound = {statement: _bound_by(statement) for statement in statements}
    while more := [it for it in bound if it not in needed and (not bound[it] or bound[it] & names)]:
        needed.update(more)
        names |= {name for statement in more for name in _mentioned_by(statement)}
    return needed


def _bound_by(statement: ast.stmt) -> set[str]:
    """Empty for a statement that does more than to bind names."""
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias]):
            return {alias.asname or alias.name.partition(".")[0]} - {"*"}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
    return set()


def _mentioned_by(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
                yield name
            case ast.Constant(value=str(name)):  # As in getattr.
                yield name


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _is_main_block(statement: ast.If) -> bool:
    return ast.unparse(statement.test) == "__name__ == '__main__'" and not statement.orelse
