"""The versions of the libraries that a run imported, from the metadata in its own environment."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path


def versions(imports: Iterable[tuple[str, str, bool]]) -> dict[str, str]:
    """By the names that PyPI uses. Each import is a folder, a file in it, and whether the user's
    code led to it. What only Jupyter or DVC imported says nothing about the model."""
    imports = list(imports)
    own = [(folder, file, True) for folder, file, is_users in imports if is_users]
    files = defaultdict(set)
    for folder, file, _ in own or imports:
        files[folder].add(file)
    found: dict[str, str] = {}
    for folder in sorted(files):
        found.update(_installed_in(folder, files[folder]))
    return dict(sorted(found.items()))


def _installed_in(folder: str, files: set[str]) -> Iterator[tuple[str, str]]:
    packages = {Path(file).parts[0].partition(".")[0] for file in files}
    for distribution in metadata.distributions(path=[folder]):
        with suppress(OSError, ValueError, KeyError):
            # Several libraries can share a package, as under `google`. Debian's list no files.
            if listed := distribution.read_text("RECORD"):
                lines = f"\n{listed}"
                is_imported = any(f"\n{file}," in lines for file in files)
            else:
                top_level = distribution.read_text("top_level.txt") or ""
                is_imported = not packages.isdisjoint(top_level.split())
            if is_imported:
                facts = distribution.metadata
                yield re.sub(r"[-_.]+", "-", facts["Name"]).lower(), facts["Version"]
