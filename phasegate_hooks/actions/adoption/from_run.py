"""What a recorded run says about the project."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from phasegate_hooks.actions.adoption.inventory import Inventory
from phasegate_hooks.basics.paths import is_within
from phasegate_hooks.contract.captures import STEPS_FILE, Capture, captured_path
from phasegate_hooks.contract.ml_keys import SPLITS, paths_at
from phasegate_hooks.contract.runs import RunRecord, names_in
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.inputs.programs import is_program
from phasegate_hooks.lineage.dvc import dvc_files
from phasegate_hooks.lineage.globs import for_any_run
from phasegate_hooks.lineage.graph import Lineage, all_steps
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records, UnreadableError
from phasegate_hooks.lineage.steps import step_of
from phasegate_hooks.watching.litter import looks_like_data


class RunInventory(Inventory):
    """Only the tables and the models that the command read or wrote."""

    def __init__(self, folder: Path, records: Records, read: list[str], written: list[str]) -> None:
        super().__init__(folder, records)
        self._read, self._written = read, written

    def tables(self) -> list[str]:
        return _among(super().tables(), [*self._read, *self._written])

    def split_folders(self) -> list[str]:
        return _among(super().split_folders(), [*self._read, *self._written])

    def logs(self) -> list[str]:
        return _among(super().logs(), self._written)

    def evaluated(self) -> list[str]:
        return [*self._read]

    def models(self) -> list[str]:
        return _among(super().models(), self._written) or _among(super().models(), self._read)


def capture_of(folder: Path, record: RunRecord) -> Capture | None:
    if (name := captured_path(record.name, STEPS_FILE)) in names_in(record.outputs):
        with suppress(OSError, ValueError, KeyError, TypeError):
            return Capture.from_json(json.loads((folder / name).read_bytes()))
    return None


def captured_record(records: Records, folder: Path) -> RunRecord | None:
    for name in records.run_names():
        with suppress(UnreadableError):
            if (record := records.run_record(name)) and capture_of(folder, record):
                return record
    return None


def for_any_run_of(record: RunRecord, found: Mapping[str, Any]) -> dict[str, Any]:
    """A model in a folder such as outputs/DATE/TIME is named by a glob, to last beyond this run."""
    globs = Counter(map(for_any_run, outputs := names_in(record.outputs)))

    def lasting(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(lasting, value)]
        is_made = isinstance(value, str) and _among([value], outputs)
        return for_any_run(value) if is_made and globs[for_any_run(value)] <= 1 else value

    keys = [key for key in found if key == "model" or key.startswith("predictions.")]
    return {**found, **{key: lasting(found[key]) for key in keys}}


def values(capture: Capture) -> dict[str, Any]:
    """By the dotted keys of ml.yml."""
    found = {
        key: value
        for key, value in capture.ml.items()
        if not isinstance(value, dict) and value != []
    }
    if len(found.get("model", ())) == 1:
        found["model"] = found["model"][0]
    sections = ((section, own) for section, own in capture.ml.items() if isinstance(own, dict))
    return found | {
        f"{section}.{key}": value for section, own in sections for key, value in own.items()
    }


def sources(
    records: Records, record: RunRecord, contents: Contents, capture: Capture | None
) -> list[str]:
    """The data that no record made. With no such file, the captured splits."""
    lineage = Lineage(all_steps(records)[0], step_of(records, record).outputs)
    read = (
        place
        for step in lineage.steps
        for place in step.inputs
        if not place.leaves_repository and not place.glob
    )
    found = sorted(
        {place.name for place in read if not lineage.makers(place) and _is_data(place, contents)}
    )
    splits = paths_at(capture.ml, *(f"data.{split}" for split in SPLITS)) if capture else []
    return found or [*dict.fromkeys(splits)]


def pins(records: Records, contents: Contents, paths: list[str]) -> Iterator[tuple[str, str]]:
    """The digest of each source that neither git nor DVC pins."""
    for place in (Place(records, path) for path in paths):
        is_loose = (
            contents.files(place.pattern).ignored and not dvc_files.pins_on(records, [place])[0]
        )
        if is_loose and (found := contents.sha256(place.pattern.prefix, place.glob)):
            yield place.name, found.digest


def _is_data(place: Place, contents: Contents) -> bool:
    files = place.files(contents)
    if any(map(is_program, files)):
        return False
    # Without a telling suffix, only its size sets data apart from settings.
    return any(map(looks_like_data, files)) or len(files) > 1 or _is_large(place, contents)


def _is_large(place: Place, contents: Contents) -> bool:
    is_settings = place.name.endswith(
        (".toml", ".yml", ".yaml", ".cfg", ".ini", ".lock", ".sh", ".md")
    )
    return not is_settings and len(contents.read(place.path, 4097) or b"") > 4096


def _among(paths: list[str], places: list[str]) -> list[str]:
    return [
        path
        for path in paths
        if any(is_within(path, place) or is_within(place, path) for place in places)
    ]
