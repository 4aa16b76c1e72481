"""What .dvc files and dvc.lock say. DVC itself is not needed."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from phasegate_hooks.contract.layout import is_within, join
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.evidence.records.dvc_hashes import folder_digest, ignore_files
from phasegate_hooks.evidence.records.dvc_templates import Definition, definitions
from phasegate_hooks.evidence.records.places import Place, normalised
from phasegate_hooks.evidence.records.shelf import Shelf, UnreadableError
from phasegate_hooks.evidence.records.steps import Parameters, Step

_EXTERNAL = r"[/\\]|[A-Za-z][\w+.-]*:[/\\]"


class Pinned(NamedTuple):
    place: Place
    file: str
    """The name of the .dvc file, or of dvc.lock."""
    again: str | None = None
    """The command of the stage that makes it."""

    @property
    def absence(self) -> str:
        return f"{self.place.name}, which {self.file} pins, is absent; run `dvc pull`"

    @property
    def mismatch(self) -> str:
        restore = f"dvc checkout {shlex.quote(self.place.name)}"
        accept = self.again or f"dvc commit {shlex.quote(self.file)}"
        return (
            f"{self.place.name} is not the version that {self.file} pins; run `{restore}`, "
            f"or `{accept}` if the change is meant"
        )


def is_lock(path: str) -> bool:
    return posixpath.basename(path) == "dvc.lock"


def is_own(shelf: Shelf, path: str) -> bool:
    """Another project's files can serve this one, but their faults do not count against it."""
    return is_within(path, shelf.root) or is_within(shelf.root, posixpath.dirname(path))


def pinned_by(shelf: Shelf, path: str) -> list[Place]:
    """The outputs of a .dvc file."""
    document = shelf.document(path) or {}
    with _in_shape(path):
        folder = normalised(posixpath.dirname(path), document.get("wdir", ""))
        return [place for place in _places(shelf, folder, document["outs"]) if place.recorded]


def pins_on(shelf: Shelf, places: Sequence[Place]) -> tuple[list[Pinned], list[UnreadableError]]:
    """What .dvc files say about any part of the places. Only those nearby are read."""
    found: list[Pinned] = []
    errors: list[UnreadableError] = []

    def concerns(other: Place) -> bool:
        return any(place.overlaps(other) for place in places)

    for path in shelf.dvc_files:
        if is_lock(path) or not any(it.is_near(posixpath.dirname(path)) for it in places):
            continue
        name = shelf.name(path)
        try:
            found += (Pinned(place, name) for place in pinned_by(shelf, path) if concerns(place))
        except UnreadableError as error:
            errors += [error] * concerns(Place(shelf, name.removesuffix(".dvc"), is_literal=True))
    return found, errors


def stages(shelf: Shelf, lock: str) -> list[Step]:
    folder = posixpath.dirname(lock)
    pipeline, document = join(folder, "dvc.yaml"), shelf.document(lock) or {}
    files = {lock: None, pipeline: None}

    def load(name: str) -> Any:
        files[path := normalised(folder, name)] = None
        return shelf.document(path)

    with _in_shape(pipeline):
        text = shelf.document(pipeline)
        defined = None if text is None else definitions(text, load)
    names = tuple(map(shelf.name, files))
    with _in_shape(lock):
        if document and "stages" not in document:
            raise ValueError('it has no "stages", like the files of DVC 1')
        return [
            _stage(shelf, folder, names, name, entry, defined[name] if defined else _as_run(entry))
            for name, entry in (document.get("stages") or {}).items()
            if defined is None or name in defined
        ]


def rule_files(shelf: Shelf, places: Iterable[Place]) -> list[str]:
    """The names of the .dvcignore files on which the hash of one of the places depends."""
    folders = (it for it in places if it.is_dvc and not it.is_file)
    return [shelf.name(file) for it in folders for file in ignore_files(shelf, it.pattern.prefix)]


def _as_run(entry: dict[str, Any]) -> Definition:
    """For a dvc.lock without a dvc.yaml."""
    deps, outs = ([it["path"] for it in entry.get(key, ())] for key in ("deps", "outs"))
    params = {file: list(values) for file, values in entry.get("params", {}).items()}
    return Definition([entry.get("cmd")], ".", deps, outs, params, False)


def _stage(
    shelf: Shelf,
    folder: str,
    files: tuple[str, ...],
    name: str,
    entry: dict[str, Any],
    definition: Definition,
) -> Step:
    wdir = normalised(folder, definition.wdir)

    def declared(key: str, paths: list[str]) -> list[Place]:
        locked = {posixpath.normpath(it["path"]): it for it in entry.get(key, ())}
        return _places(shelf, wdir, (locked.get(posixpath.normpath(p), {"path": p}) for p in paths))

    deps, outs = declared("deps", definition.deps), declared("outs", definition.outs)
    edits = [f"{dep.name} became an input" for dep in deps if not dep.recorded]
    if entry.get("cmd") not in definition.commands:
        edits.append(f"its command in {files[1]} changed")
    parameters = tuple(
        Parameters(place, dict(entry.get("params", {}).get(file, {})), keys)
        for file, keys in definition.params.items()
        for place in _places(shelf, wdir, [{"path": file}])
    )
    address = name if folder == shelf.root else f"{files[1]}:{name}"
    again = f"dvc repro {shlex.quote(address)}"
    return Step(
        f"stage {address}",
        f"dvc unfreeze {shlex.quote(address)} && {again}" if definition.is_frozen else again,
        files,
        tuple(dep for dep in deps if dep.recorded),
        tuple(out for out in outs if out.recorded),
        parameters,
        edits=tuple(edits),
        external=len(definition.deps) - len(deps) + len(definition.params) - len(parameters),
    )


def _places(shelf: Shelf, folder: str, entries: Iterable[dict[str, Any]]) -> list[Place]:
    """Those inside the repository."""
    places = []
    for entry in entries:
        path = normalised(folder, entry["path"])
        if re.match(_EXTERNAL, entry["path"]) or is_within(path, "..") or "\0" in path:
            continue
        name, digest, count = shelf.name(path), entry.get("md5"), int(entry.get("nfiles", 0))
        if "files" in entry:  # A remote that keeps versions has a folder's files listed.
            listing = {file["relpath"]: file["md5"] for file in entry["files"]}
            digest, count = folder_digest(listing), len(listing)
        recorded = (Resource(name, "dvc", str(digest), count),) if digest else ()
        places.append(Place(shelf, name, recorded, is_literal=True, is_legacy="hash" not in entry))
    return places


@contextmanager
def _in_shape(path: str) -> Iterator[None]:
    """DVC has a schema for these files, and names the fault better than we could."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        causes = {KeyError: f"the key {error} is missing", ValueError: str(error)}
        cause = causes.get(type(error), "a value is not of the kind that DVC expects")
        raise UnreadableError.of(path, f"{cause}; `dvc status` helps to mend it") from None
