"""What differs between the steps on the way and the files as a subject has them."""

from collections.abc import Iterator, Sequence

from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage import local_pins
from phasegate_hooks.lineage.answers import MOST_FAULTS
from phasegate_hooks.lineage.dvc import dvc_hashes
from phasegate_hooks.lineage.dvc.dvc_files import Pinned
from phasegate_hooks.lineage.dvc.dvc_templates import ABSENT, value_at
from phasegate_hooks.lineage.graph import Lineage
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records, UnreadableError
from phasegate_hooks.lineage.steps import Parameters, Step


class Comparison:
    def __init__(self, records: Records, contents: "Contents") -> None:
        self._records = records
        self._contents = contents
        self.compared_here: set[str] = set()
        """The labels of the steps whose local pins were all compared."""

    def faults(self, lineage: Lineage, pins: Sequence[Pinned]) -> Iterator[str]:
        """The earliest comes first, with all the commands that are due."""
        due: dict[str, str] = {}
        changes: list[str] = []
        for step in lineage.steps:
            yield from self._lost_inputs(step, lineage)
            try:
                changes += (found := list(self._changes(step, lineage)))
            except UnreadableError as error:
                yield self._records.located(error)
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
        yield from self._local_changes(step)
        for parameters in step.parameters:
            for key in self._changed_keys(parameters):
                yield f"{key} in {parameters.file.name} changed since {step.label} read it"
        for place in lineage.binding(step):
            if not self._is_absent(place) and not self._matches(place):
                yield f"{place.name} changed since {step.label} wrote it"
            elif self._is_absent(place) and lineage.leads_on(place):
                yield f"{place.name}, which {step.label} wrote, is absent and not fetched"

    def _local_changes(self, step: Step) -> Iterator[str]:
        pins = local_pins.of_todays(self._records, step.record)
        now = pins.now(self._contents)
        if pins.files and len(now.files) == len(pins.files):
            self.compared_here.add(step.label)
        for path in pins.changed(now)[:MOST_FAULTS]:
            name = local_pins.shown(self._records, pins, path)
            hint = ""
            if path in pins.databases:
                assume = step.from_last_run.replace("--last-run", "--assume --reason TEXT")
                hint = f" (if only results were added, say so with `{assume}`)"
            yield f"{name} changed since {step.label} read it{hint}"

    def _is_absent(self, place: Place) -> bool:
        if place.leaves_repository:
            return True
        # To DVC, a folder that is empty or holds only hidden files is still something.
        return not place.files(self._contents) and not (place.is_dvc and self._matches(place))

    def _matches(self, place: Place) -> bool:
        if place.is_dvc:
            return dvc_hashes.matches(self._records, self._contents, place)
        return place.is_as_recorded(self._contents)

    def _hint(self, place: Place) -> str:
        is_code = place.is_dvc and not place.is_file
        if is_code and any(file.endswith(".py") for file in place.files(self._contents)):
            return " (DVC hashes __pycache__ too, unless .dvcignore lists it)"
        return ""

    def _changed_keys(self, parameters: Parameters) -> list[str]:
        file, recorded, keys = parameters
        records = self._records
        if self._contents.files(file.pattern).ignored:
            records = Records(self._contents.on_disk().subject, records.root)
        if (now := records.document(file.path)) is None:
            return [] if self._is_absent(file) else list(recorded)
        values = {key: value_at(now, key) for key in keys} or dict.fromkeys(recorded, ABSENT) | now
        return [
            key for key, it in values.items() if it is ABSENT or it != recorded.get(key, ABSENT)
        ]
