"""Attestations and reviews as typed values, and as the bytes that are stored and signed."""

import hashlib
import json
import posixpath
from typing import Any, Literal, NamedTuple

from phasegate_hooks.basics.paths import join
from phasegate_hooks.basics.text import compact_json
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import BUILTIN_SUFFIXES, EVIDENCE_FOLDER
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.measurements import Measurement
from phasegate_hooks.contract.state import State

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:phasegate:attestation:v1"


class ProjectId(NamedTuple):
    """Keeps what was said of one project from being copied to another."""

    root: str
    started: tuple[str, ...]
    """The time of the first entry in its history. Empty before it has one."""

    @classmethod
    def of(cls, root: str, state: State | None) -> "ProjectId":
        history = state.history if state else ()
        return cls(root, tuple(sorted(entry.at for entry in history if entry.origin is None)))

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "ProjectId":
        return cls("" if value["root"] == "." else value["root"], tuple(value["started"]))

    def to_json(self) -> dict[str, Any]:
        return {"root": self.root or ".", "started": list(self.started)}

    def is_of(self, project: "ProjectId") -> bool:
        return self.root == project.root and self.started in ((), project.started)


class Attestation(NamedTuple):
    """That one check passed, or that one phase's ignored artifacts were there."""

    project: ProjectId
    phase: str
    check: str
    """Empty for artifacts."""
    subjects: Manifest
    related: Manifest = ()
    """Overlapping data, as other checks and pins name it, so that they can be compared."""
    stale_pins: Manifest = ()
    """Inputs of run records that were known to be out of date."""
    measurements: tuple[Measurement, ...] = ()
    by: str = ""
    at: str = ""
    versions: tuple[tuple[str, str], ...] = ()
    format_version: int = 1
    """Only a built-in check's has version 2, and the fields below."""
    programs: tuple[tuple[str, str], ...] = ()
    """For the subjects that are code, a digest that leaves out comments."""
    test_set: str | None = None
    """A digest of the test split's ids and labels."""
    looks: int | None = None
    """At least so many different predictions have been scored on that test set."""

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Attestation":
        said = value["predicate"]
        return cls(
            ProjectId.from_json(said["project"]),
            said["phase"],
            said["check"],
            tuple(map(Resource.from_json, value["subject"])),
            tuple(map(Resource.from_json, said["related"])),
            tuple(map(Resource.from_json, said["stalePins"])),
            tuple(map(Measurement.from_json, said["measurements"])),
            said["by"],
            said["at"],
            tuple(said["versions"].items()),
            said["version"],
            tuple(said.get("programs", {}).items()),
            said.get("testSet"),
            said.get("looks"),
        )

    def to_json(self) -> dict[str, Any]:
        newer = {"programs": dict(self.programs), "testSet": self.test_set, "looks": self.looks}
        return {
            "_type": STATEMENT_TYPE,
            "subject": [resource.to_json() for resource in self.subjects],
            "predicateType": PREDICATE_TYPE,
            "predicate": {
                "version": self.format_version,
                **{key: value for key, value in newer.items() if value},
                "project": self.project.to_json(),
                "phase": self.phase,
                "check": self.check,
                "related": [resource.to_json() for resource in self.related],
                "stalePins": [resource.to_json() for resource in self.stale_pins],
                "measurements": [measurement.to_json() for measurement in self.measurements],
                "by": self.by,
                "at": self.at,
                "versions": dict(self.versions),
            },
        }

    @property
    def content(self) -> Manifest:
        """Its subjects, without those that only say the same again as DVC would."""
        return tuple(resource for resource in self.subjects if resource.algorithm != "dvc")

    @property
    def knows_found_inputs(self) -> bool:
        """Release 0.1.0 attested only the inputs that the settings name."""
        return dict(self.versions).get("phasegate") != "0.1.0"

    @property
    def data(self) -> dict[str, Resource]:
        return {resource.name: resource for resource in self.content if resource.is_data}


class Review(NamedTuple):
    project: ProjectId
    phase: str
    verdict: Literal["approve", "reject"]
    evidence: tuple[tuple[str, str], ...]
    """What was judged: the digest of each check's manifest, in sorted order."""
    by: str
    at: str
    reason: str | None = None
    problems: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    """The ids of the rejections that were open when this approval was given."""
    substance: str | None = None
    """A digest of the evidence without the code that trained the model. Version 1 has none."""

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Review":
        return cls(
            ProjectId.from_json(value["project"]),
            value["phase"],
            value["verdict"],
            tuple(sorted(value["evidence"].items())),
            value["by"],
            value["at"],
            value["reason"],
            tuple(value["problems"]),
            tuple(value["answers"]),
            value.get("substance"),
        )

    def to_json(self) -> dict[str, Any]:
        plain = {"project": self.project.to_json(), "evidence": dict(self.evidence)}
        value = {"version": 2, **self._asdict(), **plain}
        if not self.substance:
            # Approvals name the rejections that they answer by a digest of this.
            value["version"] = 1
            del value["substance"]
        return value

    @property
    def id(self) -> str:
        return sha256(self.to_json())[:12]


class Person(NamedTuple):
    name: str
    aliases: frozenset[str]
    """All that this person goes by: an e-mail address, or a key and its principals."""
    has_signed: bool = False

    def is_same(self, other: "Person") -> bool:
        return bool(self.aliases & other.aliases)


def canonical(value: object) -> bytes:
    """What is signed, so that a formatter cannot break a signature."""
    if isinstance(value, dict) and value.get("predicate", {}).get("version") == 2:
        return compact_json(json.loads(json.dumps(value, sort_keys=True)), depth=2)
    return f"{json.dumps(value, indent=2, sort_keys=True)}\n".encode()


def sha256(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def attestation_path(check: Check) -> str:
    if not check.files:
        plain = (c if c.isascii() and c.isalnum() else f"_{ord(c):x}_" for c in check.phase)
        return join(check.root, EVIDENCE_FOLDER, f"phase-{''.join(plain)}.json")
    name = posixpath.splitext(posixpath.basename(check.files[0]))[0]
    name = name.removesuffix(".check") if check.files[0].endswith(BUILTIN_SUFFIXES) else name
    return join(check.root, EVIDENCE_FOLDER, f"{name}.json")
