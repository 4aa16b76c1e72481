"""All that tracked files say about data. It can be read where the data is absent."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from phasegate_hooks.contract.builtins import without_blanks
from phasegate_hooks.contract.layout import ML_FILE, join, normal_path
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.evidence.records import dvc_files, dvc_hashes
from phasegate_hooks.evidence.records.places import Place
from phasegate_hooks.evidence.records.shelf import Shelf, UnreadableError, run_records
from phasegate_hooks.evidence.store import Store
from phasegate_hooks.git.subjects import Subject

if TYPE_CHECKING:
    from phasegate_hooks.evidence.contents import Contents


class Pin(NamedTuple):
    resource: Resource
    """Its `files` is 0 where the pin gives no count, as for a folder that is a source."""
    file: str
    """The repository path of the tracked file that says so."""
    is_input: bool = False
    """A run record only read it."""
    is_legacy: bool = False
    """DVC hashed it as it did before version 3."""


def pins(subject: Subject, root: str, ml: Mapping[str, Any], store: Store) -> list[Pin]:
    """What cannot be read is left out."""
    found = list(_dvc_pins(Shelf(subject, root, store)))
    for record in run_records(subject, root, store):
        for manifest, is_input in ((record.inputs, True), (record.outputs, False)):
            file = join(root, record.file)
            found += (Pin(it, file, is_input) for it in manifest if it.algorithm == "sha256")
    for source in without_blanks(ml).get("sources", ()):
        if "path" in source and "sha256" in source:
            name = normal_path(source["path"]).removeprefix("./")
            found.append(
                Pin(Resource(name, "sha256", source["sha256"].lower()), join(root, ML_FILE))
            )
    return found


def dvc_resource(contents: "Contents", root: str, pin: Pin) -> Resource | None:
    """What DVC would compute for what is on disk at the pin's path. None if it is absent."""
    shelf = Shelf(contents.subject, root)
    place = Place(shelf, pin.resource.name, is_literal=True, is_legacy=pin.is_legacy)
    found = dvc_hashes.on_disk(shelf, contents, place)
    # Older files give no count.
    return pin.resource if found and found.digest == pin.resource.digest else found


def _dvc_pins(shelf: Shelf) -> Iterator[Pin]:
    for file in shelf.dvc_files:
        with suppress(UnreadableError):
            if dvc_files.is_lock(file):
                places = [out for stage in dvc_files.stages(shelf, file) for out in stage.outputs]
            else:
                places = dvc_files.pinned_by(shelf, file)
            yield from (Pin(it.recorded[0], file, False, it.is_legacy) for it in places)
