"""A check, resolved from the flow, its files and the settings. It is all that running one needs."""

import json
import posixpath
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from phasegate_hooks.basics.paths import project_path
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.builtins import BUILTINS, Builtin
from phasegate_hooks.contract.keys import Document

_pattern = cache(Pattern)
_SCRIPT = Builtin("A script has no special traits")


class BuiltinCall(NamedTuple):
    uses: str
    arguments: str
    """Its options and the keys of ml.yml that it uses. As JSON, so that a check can be hashed."""

    @classmethod
    def of(cls, check_file: Document, ml: Document) -> "BuiltinCall":
        builtin = BUILTINS[uses := check_file["uses"]]
        arguments = {"options": builtin.with_defaults(check_file), "ml": builtin.used_keys(ml)}
        return cls(uses, json.dumps(arguments))

    def to_json(self) -> dict[str, Any]:
        return {"uses": self.uses, **json.loads(self.arguments)}

    def inputs(self) -> tuple[list[str], list[str]]:
        """Every file that it can read: those that it needs, and those that may be absent."""
        found = BUILTINS[self.uses].inputs(*json.loads(self.arguments).values())
        required, optional = ([project_path(path) for path in paths if path] for paths in found)
        return required, optional


class Check(NamedTuple):
    root: str
    """Of its project. Its other paths start there."""
    prefix: str
    phase: str
    """Empty if no phase lists it."""
    files: tuple[str, ...]
    """Several, if it has one for each platform."""
    timeout_ms: int
    verify_command: str | None = None
    launcher: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    skip_in: tuple[str, ...] = ()
    builtin: BuiltinCall | None = None
    """None for a script."""
    optional: tuple[str, ...] = ()
    """Those of its inputs whose absence is normal."""
    found: tuple[str, ...] = ()
    """Those of its inputs that no setting names, such as the modules that a command imports."""
    as_set: "Check | None" = None
    """As the settings alone describe it, if the run records have narrowed a glob."""

    @property
    def label(self) -> str:
        """How a message names it: `fresh (061)` for work/checks/061-fresh.check.yml."""
        if not self.files:
            return self.prefix or f"the artifacts of {self.phase}"
        return label_of(self.files[0])

    @property
    def traits(self) -> Builtin:
        return BUILTINS[self.builtin.uses] if self.builtin else _SCRIPT

    @property
    def predicts(self) -> bool:
        """Is it a built-in check that runs the project's `predict` command?"""
        is_asked = self.builtin and "predict" in self.builtin.to_json()["ml"]
        return bool(is_asked) and not self.traits.reads_records

    @property
    def calls_functions(self) -> bool:
        """Is it a built-in check that computes a metric of the project's own?"""
        return bool(self.builtin and "metrics" in self.builtin.to_json()["ml"])

    @property
    def runs_project_code(self) -> bool:
        return not self.builtin or self.predicts or self.calls_functions or bool(self.launcher)

    @property
    def has_inputs(self) -> bool:
        """Is all that it depends on known?"""
        return bool(self.inputs or self.builtin)

    def with_inputs(self, required: Sequence[str], optional: Sequence[str]) -> "Check":
        needed = {*self.inputs, *required} - ({*self.optional} - {*required})
        inputs = tuple(dict.fromkeys((*self.inputs, *required, *optional)))
        return self._replace(inputs=inputs, optional=tuple(it for it in inputs if it not in needed))

    def with_found(self, paths: Sequence[str]) -> "Check":
        new = tuple(path for path in dict.fromkeys(paths) if path not in self.inputs)
        return self.with_inputs((), new)._replace(found=new)

    def without_found(self) -> "Check":
        return self.as_set or self._replace(
            inputs=tuple(it for it in self.inputs if it not in self.found), found=()
        )

    @property
    def patterns(self) -> dict[str, Pattern]:
        return {text: _pattern(self.root, text) for text in self.inputs}


def label_of(file: str) -> str:
    prefix, _, rest = posixpath.basename(file).partition("-")
    name = posixpath.splitext(rest)[0].removesuffix(".check")
    return f"{name or 'check'} ({prefix})"
