"""Makes a Python that runs in the private checkout import the project from there.

An editable install points at the user's tree, through sys.path or through an import hook. This
file is put on PYTHONPATH, so it runs in the project's Python, whichever version that is.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

ORIGIN = os.environ.get("PHASEGATE_ORIGIN", "")
CHECKOUT = os.environ.get("PHASEGATE_CHECKOUT", "")
# Not all of sys.prefix: a project can lie inside it, as in /usr/src/app.
LIBRARIES = [
    os.path.realpath(os.path.join(prefix, folder))
    for prefix in (sys.prefix, sys.base_prefix)
    for folder in ("lib", "lib64", "Lib", "DLLs")
]


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


def moved(path: str) -> str:
    real = os.path.realpath(path)
    stays = any(within(real, folder) for folder in (CHECKOUT, *LIBRARIES))
    return path if stays or not within(real, ORIGIN) else CHECKOUT + real[len(ORIGIN) :]


class CheckoutFinder:
    """Asks the other import hooks, and moves what they find."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        for finder in sys.meta_path:
            ask = getattr(finder, "find_spec", None) if finder is not cls else None
            spec: ModuleSpec | None = ask(name, path, target) if ask else None
            if spec is None:
                continue
            if finder is PathFinder or not spec.has_location or not spec.origin:
                return spec
            origin = moved(spec.origin)
            if origin != spec.origin and not os.path.exists(origin):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return spec if origin == spec.origin else spec_from_file_location(name, origin)
        return None


def run_shadowed_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.path[:] = [moved(path) for path in sys.path if path != os.path.dirname(__file__)]
    sys.meta_path.insert(0, CheckoutFinder)
    run_shadowed_sitecustomize()
