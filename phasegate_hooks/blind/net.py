"""Copies of the first run's outputs, kept until it is seen that a blind run left them alone.

Python cannot hold back native code, so this lies beneath the probe's confinement.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from phasegate_hooks.git.repository import Repository
from phasegate_hooks.watching.runs import Run, stamp_of

_STAMPS = "stamps.json"


class Harm(NamedTuple):
    path: str
    copy: Path


@contextmanager
def keeping_outputs(repo: Repository, runs: Sequence[Run], harms: list[Harm]) -> Iterator[None]:
    """Adds to `harms` each output that changed, also under an earlier run that was killed."""
    parent = repo.own_dir / "before-blind"
    parent.mkdir(0o700, parents=True, exist_ok=True)
    prefix = f"{runs[-1].folder.name}-"
    for earlier in parent.glob(f"{prefix}*"):
        harms += _settle(repo, earlier, {path for run in runs for path in run.written})
    folder = Path(mkdtemp(prefix=prefix, dir=parent))
    try:
        stamps = {path: stamp for run in runs for path in run.written if (stamp := run.stamp(path))}
        for path in stamps:
            (folder / "files" / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(repo.root / path, folder / "files" / path)
        (folder / _STAMPS).write_text(json.dumps(stamps))
        yield
    finally:
        harms += _settle(repo, folder, set())


def _settle(repo: Repository, folder: Path, rewritten: set[str]) -> list[Harm]:
    """Removes the copies that are not needed. A later run has rightly `rewritten` some outputs."""
    if (folder / "told").exists():
        return []
    stamps = {}
    with suppress(OSError, ValueError):
        stamps = json.loads((folder / _STAMPS).read_bytes())
    changed = (path for path, stamp in stamps.items() if stamp_of(f"{repo.root}/{path}") != stamp)
    harms = [Harm(path, folder / "files" / path) for path in changed if path not in rewritten]
    if harms:
        (folder / "told").touch()
    else:
        shutil.rmtree(folder, ignore_errors=True)
    return harms
