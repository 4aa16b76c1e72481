"""A step made some files from others. It is a run record, or a stage of dvc.lock."""

import re
import shlex
from collections.abc import Collection
from typing import Any, NamedTuple

from phasegate_hooks.basics.paths import normalised
from phasegate_hooks.contract.manifest import Manifest
from phasegate_hooks.contract.runs import RunRecord, names_in
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records


class Parameters(NamedTuple):
    file: Place
    values: dict[str, Any]
    """As the stage saw them."""
    keys: list[str]
    """Those that count now. With none, the whole file does."""


class Step(NamedTuple):
    label: str
    again: str
    """The command that makes it anew."""
    files: tuple[str, ...]
    """The names of those that describe it. The first has the digests."""
    inputs: tuple[Place, ...]
    outputs: tuple[Place, ...]
    parameters: tuple[Parameters, ...] = ()
    assumed: str | None = None
    edits: tuple[str, ...] = ()
    """How its definition has changed since it ran."""
    external: int = 0
    """How many of its inputs are outside the repository."""
    folder: str = ""
    """Where its command starts, in the repository."""
    command: tuple[str, ...] = ()
    is_found: bool = False
    """Its outputs are all that it wrote, so only those count that something reads."""
    unpinned: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    declared: tuple[str, ...] = ()
    """The inputs that --in gave."""
    withheld: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    unknown_caches: tuple[str, ...] = ()
    """As its record has them."""
    record: RunRecord | None = None
    """None for a stage."""

    @property
    def reads(self) -> list[Place]:
        return [*self.inputs, *(parameters.file for parameters in self.parameters)]

    @property
    def from_last_run(self) -> str:
        """The command that makes its record anew, and runs nothing."""
        return f"{self.again.partition(' -- ')[0]} --last-run"

    @property
    def to_add_code(self) -> str:
        if self.label.startswith("record"):
            return f"run `{self.again}`, which adds it"
        return "list it in the stage's deps, and run `dvc repro` (`dvc commit` if it is unchanged)"

    def to_add(self, place: Place) -> str:
        """How to make it read one more input."""
        if not self.label.startswith("record"):
            return f"list it in the deps of {self.label}, and run `{self.again}`"
        start, dashes, command = self.again.partition(" -- ")
        options = shlex.join(w for it in (*self.declared, place.name) for w in ("--in", it))
        return f"if {self.label} does read it, run `{start} {options}{dashes}{command}`"


def step_of(records: Records, record: RunRecord) -> Step:
    def places(manifest: Manifest, globs: Collection[str] = ()) -> tuple[Place, ...]:
        return tuple(
            Place(
                records,
                name,
                tuple(r for r in manifest if r.name == name),
                is_literal=name not in globs,
            )
            for name in names_in(manifest)
        )

    found_globs = [it for it in names_in(record.inputs) if re.search(r"(^|/)\*\.\w+$", it)]
    needs_command = record.is_masked or not record.command
    return Step(
        f"record {record.name}",
        f"phasegate record {shlex.quote(record.name)}{' -- COMMAND' if needs_command else ''}",
        (record.file,),
        places(record.inputs, [*record.declared_inputs, *found_globs]),
        places(record.outputs),
        assumed=record.assumed,
        folder=normalised(records.root, record.folder),
        command=record.command,
        is_found=record.is_found,
        unpinned=record.unpinned,
        unseen=record.unseen,
        declared=record.declared_inputs,
        withheld=record.withheld,
        unread=record.unread,
        unknown_caches=record.unknown_caches,
        record=record,
    )
