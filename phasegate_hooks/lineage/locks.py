"""The versions that a lock file or a list of requirements gives each package."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

_CONDA_URL = re.compile(r"/([\w.-]+)-([^-/\s]+)-[^-/\s]+\.(?:conda|tar\.bz2)\b")
_IN_YAML = re.compile(r"""(?m)^[\s-]*name: (\S+)\n\s*version: ["']?([^"'\s]+)""")
_OWN_CODE = {"editable", "virtual", "directory"}


class Locked(NamedTuple):
    name: str
    version: str
    is_conda: bool = False

    @property
    def libraries(self) -> set[str]:
        """Its names on PyPI. conda has its own, as python-graphviz beside the program graphviz."""
        name = normalised(self.name)
        short = re.sub(r"^(python-|py-|py(?=torch$))|-(base|core)$", "", name)
        return {name, short} if self.is_conda else {name}

    def allows(self, version: str) -> bool:
        """2.1 is 2.1.0, and also 2.1.0+cpu. conda often leaves out an ending such as .post0."""
        (ours, own_build), (theirs, build) = map(_parsed, (self.version, version))
        if self.is_conda:
            ours, theirs = (re.sub(r"(?<=\d)(post|dev|a0$).*", "", text) for text in (ours, theirs))
        return ours == theirs and (own_build == build or not own_build or not build)


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def in_lock(name: str, text: str) -> Iterator[Locked]:
    """Raises ValueError for a file that is not of the kind that its name says."""
    if name == "Pipfile.lock":
        sections = (section for key, section in json.loads(text).items() if key != "_meta")
        for package, entry in (pair for section in sections for pair in section.items()):
            if "version" in entry:
                yield Locked(package, entry["version"].lstrip("="))
    elif re.search(r"(?m)^\[\[packages?\]\]", text):
        import tomllib  # Every hook loads this module, and few need that.

        lock = tomllib.loads(text)
        for entry in lock.get("package") or lock["packages"]:
            source = entry.get("source", {})
            if "version" in entry and not _OWN_CODE & {*entry, *source, source.get("type")}:
                yield Locked(entry["name"], entry["version"])
    else:
        yield from in_conda_urls(text)
        yield from (Locked(*found) for found in _IN_YAML.findall(text))


def in_conda_urls(text: str) -> Iterator[Locked]:
    return (Locked(name, version, is_conda=True) for name, version in _CONDA_URL.findall(text))


def _parsed(version: str) -> tuple[str, str]:
    """One spelling for each version, and what follows its +."""
    public, _, build = version.lower().removeprefix("v").partition("+")
    release, rest = re.findall(r"^((?:\d+!)?\d+(?:\.\d+)*)?(.*)", public)[0]
    release = re.sub(r"(\.0)+$", "", re.sub(r"\b0+(?=\d)", "", release))
    return release + re.sub(r"[-_.]", "", rest), build
