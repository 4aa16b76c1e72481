"""Plain git hooks, for a repository without a hook framework."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git import lfs_hook
from phasegate_hooks.git.hooks import KEPT, SIGNATURE, hooks_for
from phasegate_hooks.git.process import GitError, literal
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.watching import last_runs

HOOK_TYPES = ("pre-commit", "pre-merge-commit", "pre-push")
_OWN_NAME = rb"\$\{?0|argv\[0\]|\$PROGRAM_NAME"

_SCRIPT = """\
#!/bin/sh
{signature}
python={python}
gate() {{
    if [ -x "$python" ]; then
        "$python" -P -m phasegate_hooks.hooks "$@"
    else
        phasegate-hook "$@"
    fi
}}
earlier="$(dirname "$0")/{kept}"
"""
_COMMIT = """\
if [ -x "$earlier" ]; then "$earlier" "$@" || exit; fi
gate commit
"""
_PUSH = """\
refs=$(cat)
each_ref() { [ -z "$refs" ] || printf '%s\\n' "$refs"; }
if [ -x "$earlier" ]; then each_ref | "$earlier" "$@" || exit; fi
each_ref | gate push -- "$@"
"""


class Installation(NamedTuple):
    folder: Path
    changed: list[str]
    chained: list[str]
    """The hook types that had a hook before, which runs first, or has been put back."""
    framework: str | None = None


def install(repo: Repository) -> Installation:
    folder = repo.hooks_dir
    if framework := next(filter(None, (owner(repo, name) for name in HOOK_TYPES)), None):
        return Installation(folder, [], [], framework)
    foreign = [name for name in HOOK_TYPES if _is_foreign(folder / name)]
    if obstacle := next(_obstacles(repo, folder, foreign), None):
        raise GitError(Why.HOOKS_NOT_OURS(obstacle=obstacle))
    folder.mkdir(parents=True, exist_ok=True)
    for name in HOOK_TYPES:
        if name in foreign:
            (folder / name).rename(_kept(folder, name))
        start = _SCRIPT.format(
            signature=SIGNATURE, python=python_word(), kept=_kept(folder, name).name
        )
        script = start + (_PUSH if name == "pre-push" else _COMMIT)
        (folder / name).write_text(script, "utf-8", newline="\n")
        (folder / name).chmod(0o755)
    return Installation(folder, [*HOOK_TYPES], [n for n in HOOK_TYPES if _kept(folder, n).exists()])


def uninstall(repo: Repository) -> Installation:
    folder = repo.hooks_dir
    last_runs.clear(repo)
    changed, restored = [], []
    for name in HOOK_TYPES:
        # A later `pre-commit install` moves our hook aside, and goes on running it.
        for hook in filter(is_ours, (folder / name, folder / f"{name}.legacy")):
            hook.unlink()
            changed.append(name)
            if (kept := _kept(folder, name)).exists():
                kept.rename(hook)
                restored.append(name)
    if "pre-push" in changed and not (folder / "pre-push").exists() and lfs_hook.is_in_use(repo):
        lfs_hook.install(repo)  # Ours has been uploading for it.
    return Installation(folder, changed, restored)


def owner(repo: Repository, name: str) -> str | None:
    """The framework that runs this type of hook, if one does."""
    return next(filter(None, (hook.framework for hook in hooks_for(repo, name))), None)


def python_word() -> str:
    """How a hook that this copy writes names its Python."""
    return shlex.quote(Path(sys.executable).as_posix())


def is_ours(hook: Path) -> bool:
    return hook.is_file() and SIGNATURE.encode() in hook.read_bytes()


def pin() -> tuple[str, str]:
    """`repo` and `rev` for .pre-commit-config.yaml, from wherever this copy was installed."""
    try:
        origin = json.loads(
            metadata.distribution("phasegate-hooks").read_text("direct_url.json") or ""
        )
        url = urlsplit(origin["url"])
        if "vcs_info" in origin:
            host = url.netloc.rpartition("@")[2] if url.scheme.startswith("http") else url.netloc
            return url._replace(netloc=host).geturl(), origin["vcs_info"]["commit_id"]
        folder = Path(url2pathname(url.path))
        if "dir_info" in origin and (folder / ".git").exists():
            with Repository.discover(folder) as clone:
                return folder.as_posix(), clone.commit("HEAD").oid
    except (metadata.PackageNotFoundError, ValueError, RefusalError):
        pass
    return "PATH-OR-URL-OF-PHASEGATE", "A-COMMIT-OR-TAG"


def _obstacles(repo: Repository, folder: Path, foreign: list[str]) -> Iterator[str]:
    if not any(map(folder.resolve().is_relative_to, (repo.root, repo.common_dir))):
        yield f"the hooks in {folder} lie outside this repository, and may serve others too"
    for hook in (folder / name for name in foreign):
        if _kept(folder, hook.name).exists():
            yield f"{hook} is not ours, and {hook.name}.{KEPT} is taken by an earlier hook"
        if hook.is_file() and re.search(_OWN_NAME, hook.read_bytes()):
            yield f"{hook} looks at its own name, so it might stop working if it were moved"
        if hook.is_relative_to(repo.root) and repo.run("ls-files", "--", literal(str(hook))):
            yield f"{hook} is tracked by git"


def _is_foreign(hook: Path) -> bool:
    return (hook.exists() or hook.is_symlink()) and not is_ours(hook)


def _kept(folder: Path, name: str) -> Path:
    return folder / f"{name}.{KEPT}"
