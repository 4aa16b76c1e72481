"""What differs between the steps on the way and the files as a subject has them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from phasegate_hooks.evidence.records import dvc_hashes
from phasegate_hooks.evidence.records.dvc_files import Pinned
from phasegate_hooks.evidence.records.dvc_templates import ABSENT, value_at
from phasegate_hooks.evidence.records.lineage import Lineage
from phasegate_hooks.evidence.records.places import Place
from phasegate_hooks.evidence.records.shelf import Shelf, UnreadableError
from phasegate_hooks.evidence.records.steps import Parameters, Step

if TYPE_CHECKING:
    from phasegate_hooks.evidence.contents import Contents


class Comparison:
    def __init__(self, shelf: Shelf, contents: "Contents") -> None:
        self._shelf = shelf
        self._contents = contents

    def faults(self, lineage: Lineage, pins: Sequence[Pinned]) -> Iterator[str]:
        """The earliest comes first, with all the commands that are due."""
        due: dict[str, str] = {}
        changes: list[str] = []
        for step in lineage.way:
            yield from self._lost_inputs(step, lineage)
            try:
                changes += (found := list(self._changes(step, lineage)))
            except UnreadableError as error:
                yield self._shelf.located(error)
                continue
            if found or any(earlier.label in due for earlier in lineage.before(step)):
                due[step.label] = step.again
        if changes:
            yield f"{changes[0]}; run {', then '.join(f'`{it}`' for it in due.values())}"
            yield from changes[1:]
        for pin in pins:
            if not self._matches(pin.place):
                yield pin.absence if self._is_absent(pin.place) else pin.mismatch

    def _lost_inputs(self, step: Step, lineage: Lineage) -> Iterator[str]:
        """Running the step again would not bring these back."""
        for place in step.reads:
            if not lineage.makers(place) and self._is_absent(place):
                yield (
                    f"{place.name}, which {step.label} read, is absent; fetch or restore it, "
                    "or make the outputs anew without it"
                )

    def _changes(self, step: Step, lineage: Lineage) -> Iterator[str]:
        yield from (f"{edit} since {step.label} ran" for edit in step.edits)
        for place in step.inputs:
            if not self._is_absent(place) and not self._matches(place):
                yield f"{place.name} changed since {step.label} read it{self._hint(place)}"
            elif self._is_absent(place) and lineage.makers(place):
                yield f"{place.name}, which {step.label} read, is absent"
        for parameters in step.parameters:
            for key in self._changed_keys(parameters):
                yield f"{key} in {parameters.file.name} changed since {step.label} read it"
        for place in step.outputs:
            if not self._is_absent(place) and not self._matches(place):
                yield f"{place.name} changed since {step.label} wrote it"
            elif self._is_absent(place) and lineage.leads_on(place):
                yield f"{place.name}, which {step.label} wrote, is absent and not fetched"

    def _is_absent(self, place: Place) -> bool:
        if place.leaves_repository:
            return True
        # To DVC, a folder that is empty or holds only hidden files is still something.
        return not place.files(self._contents) and not (place.is_dvc and self._matches(place))

    def _matches(self, place: Place) -> bool:
        if place.is_dvc:
            return dvc_hashes.matches(self._shelf, self._contents, place)
        recorded = {it[:3] for it in place.recorded}
        return any(it[:3] in recorded for it in place.digests(self._contents))

    def _hint(self, place: Place) -> str:
        is_code = place.is_dvc and not place.is_file
        if is_code and any(file.endswith(".py") for file in place.files(self._contents)):
            return " (DVC hashes __pycache__ too, unless .dvcignore lists it)"
        return ""

    def _changed_keys(self, parameters: Parameters) -> list[str]:
        file, recorded, keys = parameters
        shelf = self._shelf
        if self._contents.files(file.pattern).ignored:
            shelf = Shelf(self._contents.on_disk().subject, shelf.root)
        if (now := shelf.document(file.path)) is None:
            return [] if self._is_absent(file) else list(recorded)
        values = {key: value_at(now, key) for key in keys} or dict.fromkeys(recorded, ABSENT) | now
        return [
            key for key, it in values.items() if it is ABSENT or it != recorded.get(key, ABSENT)
        ]
