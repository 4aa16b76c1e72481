"""What this clone's recorded runs wrote, wherever it lies, and what they made it from.

A record in git names few of those files. With this, a later run that reuses one as a cache keeps
its inputs, and a later record that reads one finds its maker.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.store import digest
from phasegate_hooks.watching import last_runs
from phasegate_hooks.watching.runs import Stamp, stamp_of

_MOST_RUNS = 100


class Making(NamedTuple):
    record: RunRecord
    """With all its outputs named."""
    files: dict[str, Stamp]
    """By their absolute paths."""


class Ledger:
    def __init__(self, repo: Repository, root: str) -> None:
        self._file = last_runs.folder(repo) / f"{digest(root)}.json"
        self.makings = self._read()
        """The latest first."""

    def maker_of(self, file: str) -> Making | None:
        return next((making for making in self.makings if file in making.files), None)

    def add(self, record: RunRecord, files: Iterable[str]) -> None:
        stamps = {file: stamp for file in files if (stamp := stamp_of(file))}
        makings = [Making(record, stamps)]
        for earlier, written in self._read()[: _MOST_RUNS - 1]:
            left = {f: written[f] for f in written.keys() - stamps.keys() if os.path.exists(f)}
            if left or earlier != record:
                makings.append(Making(earlier, left))
        entries = [(record.name, record.to_json(), written) for record, written in makings]
        partial = self._file.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(entries))
        partial.replace(self._file)
        self.makings = makings

    def _read(self) -> list[Making]:
        with suppress(OSError, ValueError, LookupError, TypeError):
            entries = json.loads(self._file.read_bytes())
            return [Making(RunRecord.from_json(*record), files) for *record, files in entries]
        return []
