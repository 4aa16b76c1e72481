"""The folders in which a run's files may lie."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from phasegate_hooks.basics.paths import join
from phasegate_hooks.inputs.filesystem import entries, is_tool_folder
from phasegate_hooks.watching.litter import is_litter


def walk(top: Path) -> Iterator[tuple[str, list[os.DirEntry[str]]]]:
    """Each folder with its files, the shallow ones first, without environments and litter."""
    pending, linked = deque([""]), set[Path]()
    while pending:
        folder, files = pending.popleft(), []
        for entry in entries(f"{top}/{folder}"):
            assert isinstance(entry, os.DirEntry)
            if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
                files.append(entry)
                continue
            # Data and outputs often lie behind a link to a larger disk.
            if entry.is_symlink():
                real = Path(os.path.realpath(entry))
                if real in linked or real.is_relative_to(top) or top.is_relative_to(real):
                    continue
                linked.add(real)
            path = join(folder, entry.name)
            if not is_litter(path) and not is_tool_folder(entry.path):
                pending.append(path)
        yield folder, files
