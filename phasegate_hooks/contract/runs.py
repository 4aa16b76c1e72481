"""A run record: a command, and what it read and wrote, by content."""

import json
from collections.abc import Collection, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from phasegate_hooks.contract.captures import Remark
from phasegate_hooks.contract.layout import RUNS_FOLDER
from phasegate_hooks.contract.manifest import Manifest, Resource

RUN_VERSION = 3


class Capturing(NamedTuple):
    """Which model and held-out set the user chose, if any."""

    pick: str | None = None
    test: int | None = None

    def after(self, earlier: "Capturing") -> "Capturing":
        """The numbers of the held-out sets belong to one model, so a new pick keeps none."""
        return self if self.pick else Capturing(earlier.pick, self.test or earlier.test)


class RunRecord(NamedTuple):
    name: str
    command: tuple[str, ...]
    inputs: Manifest
    """A `sha256` resource for each. What git tracks also has its id, and code its `program`."""
    outputs: Manifest
    assumed: str | None = None
    """Why nothing was run, if nothing was."""
    folder: str = "."
    is_masked: bool = False
    """The command lacks a secret or a local path."""
    declared_inputs: tuple[str, ...] = ()
    declared_outputs: tuple[str, ...] = ()
    """As --in and --out gave them."""
    capture: Capturing | None = None
    unpinned: tuple[str, ...] = ()
    """Where it got data that no digest covers."""
    unseen: tuple[str, ...] = ()
    """The programs whose reading could not be seen."""
    libraries: Mapping[str, str] = {}
    """The version of each that it imported, by its normalised name, as `scikit-learn`."""
    remarks: tuple[Remark, ...] = ()
    """Those of its capture, which a reviewer does not have."""
    withheld: tuple[str, ...] = ()
    """A seal for each output that it does not name."""
    unread: tuple[str, ...] = ()
    """The declared sources that were behind it, and are no longer."""
    unknown_caches: tuple[str, ...] = ()
    """Those that it reused, although no recorded run made them."""

    @classmethod
    def from_json(cls, name: str, value: dict[str, Any]) -> "RunRecord":
        inputs, outputs = _manifest(value["inputs"]), _manifest(value["outputs"])
        declared = value.get("declared", {"inputs": names_in(inputs), "outputs": names_in(outputs)})
        capture = value.get("capture")
        return cls(
            name,
            tuple(value["command"]),
            inputs,
            outputs,
            value.get("assumed"),
            value.get("folder", "."),
            value.get("masked", False),
            tuple(declared["inputs"]),
            tuple(declared["outputs"]),
            None if capture is None else Capturing(capture.get("pick"), capture.get("test")),
            tuple(value.get("unpinned", ())),
            tuple(value.get("unseen", ())),
            remarks=tuple(Remark(**remark) for remark in (capture or {}).get("remarks", ())),
            libraries=value.get("libraries", {}),
            withheld=tuple(value.get("withheld", ())),
            unread=tuple(value.get("unread", ())),
            unknown_caches=tuple(value.get("unknownCaches", ())),
        )

    def to_json(self) -> dict[str, Any]:
        optional = {
            "folder": None if self.folder == "." else self.folder,
            "masked": self.is_masked,
            "assumed": self.assumed,
            "unpinned": [*self.unpinned],
            "unseen": [*self.unseen],
            "unread": [*self.unread],
            "unknownCaches": [*self.unknown_caches],
            "libraries": dict(self.libraries),
        }
        described = _filled(optional)
        declared = {"inputs": [*self.declared_inputs], "outputs": [*self.declared_outputs]}
        if declared != {"inputs": names_in(self.inputs), "outputs": names_in(self.outputs)}:
            described["declared"] = declared
        if self.capture:
            remarks = [remark._asdict() for remark in self.remarks]
            described["capture"] = _filled({**self.capture._asdict(), "remarks": remarks})
        content = {
            "command": list(self.command),
            **described,
            "inputs": _entries(self.inputs),
            "outputs": _entries(self.outputs),
            **_filled({"withheld": [*self.withheld]}),
        }
        # Two runs then always conflict in a merge, where git could else blend their lines.
        identity = sha256(json.dumps(content).encode()).hexdigest()[:16]
        return {"version": RUN_VERSION, "id": identity, **content}

    def withholding(self, names: Collection[str]) -> "RunRecord":
        """With a seal in place of each of these outputs."""
        private = [output for output in self.outputs if output.name in names]
        seals = (seal(output) for output in private if output.algorithm == "sha256")
        named = tuple(output for output in self.outputs if output.name not in names)
        return self._replace(outputs=named, withheld=tuple(sorted({*self.withheld, *seals})))

    def revealing(self, files: Manifest) -> "RunRecord":
        """Naming those of the files that its seals stand for."""
        sealed = set(self.withheld)
        found = {seal(file): file for file in files if sealed and seal(file) in sealed}
        outputs = sorted((*self.outputs, *found.values()), key=lambda output: output.name)
        return self._replace(outputs=tuple(outputs), withheld=tuple(sorted(sealed - found.keys())))

    @property
    def is_found(self) -> bool:
        """Were its inputs and outputs found by watching the command?"""
        return not self.declared_outputs

    @property
    def file(self) -> str:
        return run_file(self.name)


def seal(file: Resource) -> str:
    """Only someone who has a file, with its name and its bytes, can tell that this is its seal."""
    return sha256(f"{file.digest}  {file.name}".encode(errors="surrogateescape")).hexdigest()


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


def _filled(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
