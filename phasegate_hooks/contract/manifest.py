"""A manifest lists what something depends on, by content. It is the same on every machine."""

from typing import Any, NamedTuple


class Resource(NamedTuple):
    name: str
    """A path or a pattern, from the project's root."""
    algorithm: str
    """`gitBlob` or `gitListing` for what git tracks, `sha256` for what it ignores, `dvc` for that
    as DVC hashes it, `program` for code without comments, and `settings` for what is no file."""
    digest: str
    files: int = 0
    """Of a folder or a pattern, how many files its listing has."""

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Resource":
        ((algorithm, digest),) = value["digest"].items()
        return cls(value["name"], algorithm, digest, value.get("annotations", {}).get("files", 0))

    def to_json(self) -> dict[str, Any]:
        """As in-toto describes a resource."""
        counted = {"annotations": {"files": self.files}} if self.files else {}
        return {"name": self.name, "digest": {self.algorithm: self.digest}, **counted}

    @property
    def is_data(self) -> bool:
        """Is it git-ignored, so that a clone may lack it?"""
        return self.algorithm in ("sha256", "dvc")


Manifest = tuple[Resource, ...]


def changed_names(one: Manifest, other: Manifest) -> list[str]:
    return sorted({resource.name for resource in {*one} ^ {*other}})
