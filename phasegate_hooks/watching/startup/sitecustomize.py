"""Starts the probe in each Python of a recorded command. This folder is put on its PYTHONPATH."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location

HERE = os.path.dirname(__file__)


def start_probe() -> None:
    """Under a name of its own, since the user's environment has no phasegate, or another one."""
    file = os.path.join(os.path.dirname(os.path.dirname(HERE)), "probe", "__init__.py")
    spec = spec_from_file_location("_phasegate_probe", file)
    if spec and spec.loader:
        sys.modules[spec.name] = probe = module_from_spec(spec)
        spec.loader.exec_module(probe)
        probe.start()


def run_shadowed_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = shadowed = module_from_spec(spec)
        spec.loader.exec_module(shadowed)


if __name__ == "sitecustomize":
    sys.path[:] = [path for path in sys.path if path != HERE]
    try:
        if sys.version_info >= (3, 9):  # noqa: UP036 - The command may start any Python.
            start_probe()
    finally:
        run_shadowed_sitecustomize()
