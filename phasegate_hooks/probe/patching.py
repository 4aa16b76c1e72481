"""Changing a library's module just after it is imported, before anyone has its functions."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Optional

from . import log

Patcher = Callable[[str], Optional[Callable[[ModuleType], None]]]
"""Takes a module's name, and gives what to do to the module, if anything."""


class _Finder:
    def __init__(self, patchers: Sequence[Patcher]) -> None:
        self._patchers = patchers

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not (patches := [patch for patcher in self._patchers if (patch := patcher(name))]):
            return None
        # Those before this one have passed, or are asking this one themselves.
        later: list[Any] = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (it.find_spec(name, path, target) for it in later if hasattr(it, "find_spec"))
        spec: ModuleSpec | None = next(filter(None, specs), None)
        if spec and getattr(spec.loader, "name", None) == name:
            _patch_after(spec.loader, patches)
        return spec


def _patch_after(loader: Any, patches: list[Callable[[ModuleType], None]]) -> None:
    """The loader is this module's alone, and is as it was afterwards."""

    def exec_module(module: ModuleType) -> None:
        del loader.exec_module
        loader.exec_module(module)
        for patch in patches:
            log.guarded(patch, module)

    loader.exec_module = exec_module


def after_each_import(patchers: Sequence[Patcher]) -> None:
    sys.meta_path.insert(0, _Finder(patchers))
    # A .pth file may have imported some already.
    for name, module in [*sys.modules.items()]:
        for patch in filter(None, (patcher(name) for patcher in patchers)):
            log.guarded(patch, module)
