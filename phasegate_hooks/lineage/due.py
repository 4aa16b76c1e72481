"""Which recorded command has to run next, so that the model and the predictions are current."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

from phasegate_hooks.basics.paths import normal_path
from phasegate_hooks.contract.ml_keys import paths_at, predicted_files, without_blanks
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.dvc import dvc_hashes
from phasegate_hooks.lineage.graph import Lineage, all_steps
from phasegate_hooks.lineage.pins import pins
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records


class DueRun(NamedTuple):
    command: str
    concerns: tuple[Place, ...]
    """What has changed, and what the command writes."""
    has_its_data: bool
    """All the data that it reads, and no other command makes, is here as it was recorded."""


def first_due(
    contents: Contents, root: str, ml: Mapping[str, Any], *, tracked_only: bool
) -> DueRun | None:
    """Data that is absent, or with `tracked_only` any data, goes by its pins."""
    records, ml = Records(contents.subject, root), without_blanks(ml)
    made = chain(paths_at(ml, "model"), *predicted_files(ml).values())
    lineage = Lineage(all_steps(records)[0], [Place(records, normal_path(path)) for path in made])

    pinned = [pin.resource for pin in pins(contents.subject, root, ml) if not pin.is_input]

    def matches(place: Place) -> bool:
        if place.is_dvc:
            return dvc_hashes.matches(records, contents, place)
        return place.is_as_recorded(contents)

    def has_changed(place: Place) -> bool:
        if place.leaves_repository:
            return False
        if place.files(contents) and not (tracked_only and is_data(place)):
            return not matches(place)
        recorded = {resource.algorithm: resource.digest for resource in place.recorded}
        own = (pin for pin in pinned if pin.name == place.name and pin.algorithm in recorded)
        return any(pin.digest != recorded[pin.algorithm] for pin in own)

    def is_data(place: Place) -> bool:
        tracked, ignored = contents.shown(place.pattern)
        return bool(ignored or not tracked)

    for step in lineage.steps:
        if changed := [*filter(has_changed, (*step.inputs, *lineage.binding(step)))]:
            given = (p for p in step.inputs if not p.leaves_repository and not lineage.makers(p))
            has_its_data = not tracked_only and all(map(matches, filter(is_data, given)))
            return DueRun(step.again, (*changed, *step.outputs), has_its_data)
    return None
