"""A step made some files from others. It is a run record, or a stage of dvc.lock."""

import shlex
from typing import Any, NamedTuple

from phasegate_hooks.contract.manifest import Manifest
from phasegate_hooks.contract.runs import RunRecord, names_in
from phasegate_hooks.evidence.records.places import Place
from phasegate_hooks.evidence.records.shelf import Shelf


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

    @property
    def reads(self) -> list[Place]:
        return [*self.inputs, *(parameters.file for parameters in self.parameters)]

    def to_add(self, place: Place) -> str:
        """How to make it read one more input."""
        if not self.label.startswith("record"):
            return f"list it in the deps of {self.label}, and run `{self.again}`"
        start, dashes, command = self.again.partition(" -- ")
        options = shlex.join(w for it in (*self.inputs, place) for w in ("--in", it.name))
        return f"if {self.label} does read it, run `{start} {options}{dashes}{command}`"


def step_of(shelf: Shelf, record: RunRecord) -> Step:
    def places(manifest: Manifest, *, is_literal: bool) -> tuple[Place, ...]:
        return tuple(
            Place(shelf, name, tuple(r for r in manifest if r.name == name), is_literal=is_literal)
            for name in names_in(manifest)
        )

    needs_command = record.is_masked or not record.command
    return Step(
        f"record {record.name}",
        f"phasegate record {shlex.quote(record.name)}{' -- COMMAND' * needs_command}",
        (record.file,),
        places(record.inputs, is_literal=False),
        places(record.outputs, is_literal=True),
        assumed=record.assumed,
    )
