"""All that tracked files say about data. It can be read where the data is absent."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from phasegate_hooks.basics.paths import folders_above, join, project_path
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.contract.ml_keys import without_blanks
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.dvc import dvc_files, dvc_hashes
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records, UnreadableError, run_records


class Pin(NamedTuple):
    resource: Resource
    """Its `files` is 0 where the pin gives no count, as for a folder that is a source."""
    file: str
    """The repository path of the tracked file that says so."""
    is_input: bool = False
    """A run record only read it."""
    is_legacy: bool = False
    """DVC hashed it as it did before version 3."""

    @property
    def is_output(self) -> bool:
        """Did a recorded command or a DVC stage make it?"""
        return not self.is_input and self.file.endswith((".json", "dvc.lock"))


def pins(subject: Subject, root: str, ml: Mapping[str, Any]) -> list[Pin]:
    """What cannot be read is left out."""
    found = list(_dvc_pins(Records(subject, root)))
    records = run_records(subject, root)
    around = {it for record in records for out in record.outputs for it in folders_above(out.name)}
    for record in records:
        # The digest of such a folder may leave out the outputs in it.
        inputs = [it for it in record.inputs if not record.is_found or it.name not in around]
        for manifest, is_input in ((inputs, True), (record.outputs, False)):
            file = join(root, record.file)
            found += (Pin(it, file, is_input) for it in manifest if it.algorithm == "sha256")
    for source in without_blanks(ml).get("sources", ()):
        if "path" in source and "sha256" in source:
            name = project_path(source["path"])
            found.append(
                Pin(Resource(name, "sha256", source["sha256"].lower()), join(root, ML_FILE))
            )
    return found


def dvc_resource(contents: "Contents", root: str, pin: Pin) -> Resource | None:
    """What DVC would compute for what is on disk at the pin's path. None if it is absent."""
    records = Records(contents.subject, root)
    place = Place(records, pin.resource.name, is_literal=True, is_legacy=pin.is_legacy)
    found = dvc_hashes.on_disk(records, contents, place)
    # Older files give no count.
    return pin.resource if found and found.digest == pin.resource.digest else found


def _dvc_pins(records: Records) -> Iterator[Pin]:
    for file in records.dvc_files:
        with suppress(UnreadableError):
            if dvc_files.is_lock(file):
                places = [out for stage in dvc_files.stages(records, file) for out in stage.outputs]
            else:
                places = dvc_files.pinned_by(records, file)
            yield from (Pin(it.recorded[0], file, False, it.is_legacy) for it in places)
