"""A run record: a command, and what it read and wrote, by content."""

from typing import Any, NamedTuple

from phasegate_hooks.contract.layout import FORMAT_VERSION, RUNS_FOLDER
from phasegate_hooks.contract.manifest import Manifest, Resource


class RunRecord(NamedTuple):
    name: str
    command: tuple[str, ...]
    inputs: Manifest
    """A `sha256` resource for each. Where git tracks it, one more has its object id."""
    outputs: Manifest
    assumed: str | None = None
    """Why nothing was run, if nothing was."""
    folder: str = "."
    is_masked: bool = False
    """The command lacks a secret or a local path."""

    @classmethod
    def from_json(cls, name: str, value: dict[str, Any]) -> "RunRecord":
        return cls(
            name,
            tuple(value["command"]),
            _manifest(value["inputs"]),
            _manifest(value["outputs"]),
            value.get("assumed"),
            value.get("folder", "."),
            value.get("masked", False),
        )

    def to_json(self) -> dict[str, Any]:
        folder = None if self.folder == "." else self.folder
        rare = {"folder": folder, "masked": self.is_masked, "assumed": self.assumed}
        return {
            "version": FORMAT_VERSION,
            "command": list(self.command),
            **{key: value for key, value in rare.items() if value},
            "inputs": _entries(self.inputs),
            "outputs": _entries(self.outputs),
        }

    @property
    def file(self) -> str:
        return run_file(self.name)


def run_file(name: str) -> str:
    return f"{RUNS_FOLDER}/{name}.json"


def names_in(manifest: Manifest) -> list[str]:
    return list(dict.fromkeys(resource.name for resource in manifest))


def _manifest(entries: list[dict[str, Any]]) -> Manifest:
    return tuple(
        Resource.from_json(entry | {"digest": {algorithm: digest}})
        for entry in entries
        for algorithm, digest in entry["digest"].items()
    )


def _entries(manifest: Manifest) -> list[dict[str, Any]]:
    """One for each name, with all its digests."""
    entries: dict[str, dict[str, Any]] = {}
    for resource in manifest:
        entry = entries.setdefault(resource.name, resource.to_json())
        entry["digest"][resource.algorithm] = resource.digest
    return list(entries.values())
