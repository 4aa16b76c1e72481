"""The environment of a check: the user's own, whoever started us."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from phasegate_hooks.git.repository import Repository
from phasegate_hooks.inputs.filesystem import is_tool_folder

RECEIPT = "PHASEGATE_RECEIPT"
_BIN = "Scripts" if os.name == "nt" else "bin"
_FRAMEWORK_SIGNS = (".install_state_v1", ".install_state_v2", ".prek-hook.json")


def user_environment(repo: Repository, project_root: str) -> dict[str, str]:
    env = repo.detached_environment(os.environ, with_config=True)
    env.pop(RECEIPT, None)
    folders = os.get_exec_path(env)
    if is_framework_environment(env.get("VIRTUAL_ENV")):
        own = Path(env.pop("VIRTUAL_ENV"))
        folders = [folder for folder in folders if Path(folder).parent != own]
        # The framework overwrote the user's VIRTUAL_ENV, but its folder is still on PATH.
        candidates = (Path(folder).parent for folder in folders if os.path.isabs(folder))
        if active := next(filter(_is_virtual, candidates), None):
            env["VIRTUAL_ENV"] = str(active)
    if not env.get("VIRTUAL_ENV") and not env.get("CONDA_PREFIX"):
        candidates = (repo.root / folder / ".venv" for folder in (project_root, ""))
        if local := next(filter(_is_virtual, candidates), None):
            env["VIRTUAL_ENV"] = str(local)
            folders.insert(0, str(local / _BIN))
    return env | {"PATH": os.pathsep.join(folders)}


def is_framework_environment(folder: str | None = sys.prefix) -> bool:
    """Did pre-commit or prek make it? A user may install us in an environment of their own."""
    return bool(folder) and any(os.path.exists(f"{folder}/{sign}") for sign in _FRAMEWORK_SIGNS)


def in_checkout(env: Mapping[str, str], origin: Path, checkout: Path) -> dict[str, str]:
    """`env` with what leads into the user's tree turned toward the checkout."""

    def moved(folder: str) -> str:
        path = Path(folder)
        if not path.is_relative_to(origin) or _is_virtual(path.parent):
            return folder
        # An environment works only where it was made. conda has programs at several depths.
        holding = (p for p in (path, *path.parents) if p != origin and p.is_relative_to(origin))
        if any(is_tool_folder(str(p)) for p in holding):
            return folder
        return str(checkout / path.relative_to(origin))

    redirect = str(Path(__file__).with_name("redirect"))
    return {
        **env,
        "PATH": os.pathsep.join(map(moved, os.get_exec_path(env))),
        "PYTHONPATH": os.pathsep.join(filter(None, (redirect, env.get("PYTHONPATH")))),
        "PHASEGATE_ORIGIN": str(origin),
        "PHASEGATE_CHECKOUT": str(checkout),
        # Otherwise `uv run` reinstalls the project from the checkout into the user's environment.
        "UV_NO_SYNC": "1",
    }


def which(program: str, env: Mapping[str, str]) -> str | None:
    import shutil

    return shutil.which(program, path=os.pathsep.join(os.get_exec_path(env)))


def python_name(env: Mapping[str, str]) -> str:
    # A Windows environment has no python3.exe, and the one on PATH there opens the Store.
    return "python" if os.name == "nt" or not which("python3", env) else "python3"


def _is_virtual(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")
