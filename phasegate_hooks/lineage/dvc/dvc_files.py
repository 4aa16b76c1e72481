"""What .dvc files and dvc.lock say. DVC itself is not needed."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from phasegate_hooks.basics.paths import is_within, join, normalised
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.git.subjects import Tree, WorkingTree
from phasegate_hooks.lineage.dvc.dvc_hashes import folder_digest
from phasegate_hooks.lineage.dvc.dvc_ignore import ignore_files
from phasegate_hooks.lineage.dvc.dvc_templates import Definition, Values, definitions
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records, UnreadableError
from phasegate_hooks.lineage.steps import Parameters, Step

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


def is_own(records: Records, path: str) -> bool:
    """Another project's files can serve this one, but their faults do not count against it."""
    return is_within(path, records.root) or is_within(records.root, posixpath.dirname(path))


def pinned_by(records: Records, path: str) -> list[Place]:
    """The outputs of a .dvc file."""
    document = records.document(path) or {}
    with _in_shape(path):
        folder = normalised(posixpath.dirname(path), document.get("wdir", ""))
        return [place for place in _places(records, folder, document["outs"]) if place.recorded]


def all_outputs(records: Records) -> list[Place]:
    """Of the stages that can be read."""
    found: list[Place] = []
    for lock in filter(is_lock, records.dvc_files):
        with suppress(UnreadableError):
            found += (output for stage in stages(records, lock) for output in stage.outputs)
    return found


def pins_on(
    records: Records, places: Sequence[Place]
) -> tuple[list[Pinned], list[UnreadableError]]:
    """What .dvc files say about any part of the places. Only those nearby are read."""
    found: list[Pinned] = []
    errors: list[UnreadableError] = []

    def concerns(other: Place) -> bool:
        return any(place.overlaps(other) for place in places)

    for path in records.dvc_files:
        if is_lock(path) or not any(it.is_near(posixpath.dirname(path)) for it in places):
            continue
        name = records.name(path)
        try:
            found += (Pinned(place, name) for place in pinned_by(records, path) if concerns(place))
        except UnreadableError as error:
            if concerns(Place(records, name.removesuffix(".dvc"), is_literal=True)):
                errors.append(error)
    return found, errors


def stages(records: Records, lock: str) -> list[Step]:
    folder = posixpath.dirname(lock)
    pipeline, document = join(folder, "dvc.yaml"), records.document(lock) or {}
    files = {lock: None, pipeline: None}

    with _in_shape(pipeline):
        text = records.document(pipeline)
        defined = None if text is None else _defined(records, folder, text, document, files)
    names = tuple(map(records.name, files))
    with _in_shape(lock):
        if document and "stages" not in document:
            raise ValueError('it has no "stages", like the files of DVC 1')
        return [
            _stage(
                records, folder, names, name, entry, defined[name] if defined else _as_run(entry)
            )
            for name, entry in (document.get("stages") or {}).items()
            if defined is None or name in defined
        ]


def rule_files(records: Records, places: Iterable[Place]) -> list[str]:
    """The names of the .dvcignore files on which the hash of one of the places depends."""
    folders = (it for it in places if it.is_dvc and not it.is_file)
    return [
        records.name(file)
        for it in folders
        for file in ignore_files(records.subject, it.pattern.prefix)
    ]


def _defined(
    records: Records, folder: str, pipeline: Values, lock: Values, files: dict[str, None]
) -> dict[str, Definition]:
    """Adds the files that it reads to `files`.

    A clone may lack a git-ignored file of variables, and must still find the same inputs. So with
    such a file, the paths are those that dvc.lock has.
    """
    repo, ignored = records.subject.repo, []

    def tracked(name: str) -> Any:
        files[path := normalised(folder, name)] = None
        is_held = isinstance(records.subject, Tree) and records.subject.exists(path)
        if not is_held and repo.ignored_among([path]):
            ignored.append(path)
            return None
        return records.document(path)

    def anywhere(name: str) -> Any:
        path = normalised(folder, name)
        return (on_disk if repo.ignored_among([path]) else records).document(path)

    try:
        return definitions(pipeline, tracked)
    except ValueError:
        if not ignored:
            raise
    on_disk, as_run = Records(WorkingTree(repo), records.root), {}
    now = definitions(pipeline, anywhere) if any(map(on_disk.subject.exists, ignored)) else None
    for name, entry in lock.get("stages", {}).items():
        if stage := pipeline["stages"].get(name.partition("@")[0]):
            as_run[name] = _as_run(entry)._replace(wdir=stage.get("do", stage).get("wdir", "."))
            if now is not None:
                as_run[name] = as_run[name]._replace(
                    commands=now[name].commands if name in now else []
                )
    return as_run


def _as_run(entry: dict[str, Any]) -> Definition:
    """For a dvc.lock without a dvc.yaml."""
    deps, outs = ([it["path"] for it in entry.get(key, ())] for key in ("deps", "outs"))
    params = {file: list(values) for file, values in entry.get("params", {}).items()}
    return Definition([entry.get("cmd")], ".", deps, outs, params, False)


def _stage(
    records: Records,
    folder: str,
    files: tuple[str, ...],
    name: str,
    entry: dict[str, Any],
    definition: Definition,
) -> Step:
    wdir = normalised(folder, definition.wdir)

    def declared(key: str, paths: list[str]) -> list[Place]:
        locked = {posixpath.normpath(it["path"]): it for it in entry.get(key, ())}
        return _places(
            records, wdir, (locked.get(posixpath.normpath(p), {"path": p}) for p in paths)
        )

    deps, outs = declared("deps", definition.deps), declared("outs", definition.outs)
    edits = [f"{dep.name} became an input" for dep in deps if not dep.recorded]
    if entry.get("cmd") not in definition.commands:
        edits.append(f"its command in {files[1]} changed")
    parameters = tuple(
        Parameters(place, dict(entry.get("params", {}).get(file, {})), keys)
        for file, keys in definition.params.items()
        for place in _places(records, wdir, [{"path": file}])
    )
    command = entry.get("cmd")
    address = name if folder == records.root else f"{files[1]}:{name}"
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
        folder=wdir,
        command=tuple(map(str, command if isinstance(command, list) else [command])),
    )


def _places(records: Records, folder: str, entries: Iterable[dict[str, Any]]) -> list[Place]:
    """The places that lie inside the repository."""
    places = []
    for entry in entries:
        path = normalised(folder, entry["path"])
        if re.match(_EXTERNAL, entry["path"]) or is_within(path, "..") or "\0" in path:
            continue
        name, digest, count = records.name(path), entry.get("md5"), int(entry.get("nfiles", 0))
        if "files" in entry:  # A remote that keeps versions has a folder's files listed.
            listing = {file["relpath"]: file["md5"] for file in entry["files"]}
            digest, count = folder_digest(listing), len(listing)
        recorded = (Resource(name, "dvc", str(digest), count),) if digest else ()
        places.append(
            Place(records, name, recorded, is_literal=True, is_legacy="hash" not in entry)
        )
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
