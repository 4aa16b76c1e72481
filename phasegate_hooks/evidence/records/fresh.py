"""`fresh`: the model and the predictions were made from today's inputs."""

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import ML_FILE, join, normal_path
from phasegate_hooks.contract.text import counted, one_line, some_of
from phasegate_hooks.evidence.records import Answer, dvc_files
from phasegate_hooks.evidence.records.answers import answer
from phasegate_hooks.evidence.records.lineage import Lineage, all_steps
from phasegate_hooks.evidence.records.places import Place, folders_above
from phasegate_hooks.evidence.records.shelf import Shelf
from phasegate_hooks.evidence.records.staleness import Comparison
from phasegate_hooks.evidence.records.steps import Step
from phasegate_hooks.git.subjects import Subject

if TYPE_CHECKING:
    from phasegate_hooks.evidence.contents import Contents


class _Trail:
    """The records that lead to the model and the predictions. It needs no data."""

    def __init__(self, check: Check, subject: Subject) -> None:
        assert check.builtin
        ml = check.builtin.to_json()["ml"]
        self.shelf = shelf = Shelf(subject, check.root)

        def place(path: str) -> Place:
            return Place(shelf, normal_path(path))

        self.model = place(ml["model"]) if "model" in ml else None
        self.splits = {split: place(path) for split, path in ml.get("data", {}).items()}
        # A command predicts anew whenever it is asked, but it may read what a step has made.
        files = {} if "predict" in ml else ml.get("predictions", {})
        self.predictions = {split: place(path) for split, path in files.items()}
        helpers = map(place, ml.get("predict", {}).get("inputs", ()))
        self.ends = [*filter(None, [self.model]), *self.predictions.values()]
        steps, self.errors = all_steps(shelf)
        made = [it for it in helpers if any(it.overlaps(o) for s in steps for o in s.outputs)]
        self.lineage = Lineage(steps, [*self.ends, *made])
        self.pins, errors = dvc_files.pins_on(shelf, self.lineage.followed)
        self.errors += errors


def inputs(check: Check, subject: Subject) -> tuple[list[str], list[str]]:
    trail = _Trail(check, subject)
    shelf, lineage = trail.shelf, trail.lineage
    outputs = [output for step in lineage.way for output in step.outputs]
    needed = [*lineage.followed, *filter(lineage.leads_on, outputs), *(p.place for p in trail.pins)]
    records = [
        *(file for step in lineage.way for file in step.files),
        *(pin.file for pin in trail.pins),
        *(shelf.name(error.file) for error in trail.errors),
        *dvc_files.rule_files(shelf, [*needed, *outputs]),
    ]
    if not all(map(lineage.makers, trail.ends)):
        # So that deleting one that lies above the project still counts as a change to it.
        records += (shelf.name(join(folder, "dvc.lock")) for folder in folders_above(check.root))
    required, others = (
        [p.input for p in it if not p.leaves_repository] for it in (needed, outputs)
    )
    return required, [*others, *map(Place.as_input, records)]


def judge(check: Check, contents: "Contents") -> Answer:
    trail = _Trail(check, contents.subject)
    way = trail.lineage.way
    faults = [*_blanks(trail), *map(trail.shelf.located, trail.errors), *_tangles(trail.lineage)]
    if not faults:
        comparison = Comparison(trail.shelf, contents)
        faults = [*comparison.faults(trail.lineage, trail.pins)]
        faults += _Descent(trail, contents).faults()
    names = some_of([place.name for place in trail.ends])
    verb = "was" if len(trail.ends) == 1 else "were"
    by = some_of([step.label for step in way], 10)
    return answer([*_caveats(way)], faults, f"{names} {verb} made from today's inputs, by {by}")


def _blanks(trail: _Trail) -> Iterator[str]:
    keys = ["model"] * (not trail.model)
    keys += (f"data.{it}" for it in ("train", *trail.predictions) if it not in trail.splits)
    if keys:
        yield f"{ML_FILE} lacks {' and '.join(f'`{key}`' for key in keys)}; fill that in"


def _tangles(lineage: Lineage) -> Iterator[str]:
    for output, one, other in lineage.clashes():
        yield (
            f"{output.name} is an output of both {one.label} and {other.label}; "
            f"remove the outdated one ({one.files[0]}, {other.files[0]})"
        )
    if lineage.cycle:
        circle = " -> ".join(step.label for step in lineage.cycle)
        yield f"the records form a cycle ({circle}); none may read what is made from its outputs"


def _caveats(way: Sequence[Step]) -> Iterator[str]:
    for step in way:
        if step.assumed:
            yield f"{step.label} is assumed, and was not seen to run: {one_line(step.assumed)}"
        if step.external:
            outside = counted(step.external, "input")
            yield f"{step.label} has {outside} outside the repository, which cannot be compared"


def _to_record(name: str, inputs: Sequence[Place], outputs: Sequence[Place]) -> str:
    words = [word for it in inputs for word in ("--in", it.name)]
    words += [word for it in outputs for word in ("--out", it.name)]
    return (
        f"run `phasegate record {name} --in CODE {shlex.join(words)} -- COMMAND` "
        "and `git add` the record, or use a DVC stage"
    )


class _Descent:
    """File by file: a record of part of a folder would not notice a change in the rest."""

    def __init__(self, trail: _Trail, contents: "Contents") -> None:
        self._trail = trail
        self._lineage = trail.lineage
        self._contents = contents

    def faults(self) -> Iterator[str]:
        trail, model = self._trail, self._trail.model
        assert model
        unrecorded = {s: it for s, it in trail.predictions.items() if not self._lineage.makers(it)}
        if unrecorded and not self._lineage.makers(model):
            # One script mostly makes them all, and could not be recorded a part at a time.
            made = [model, *unrecorded.values()]
            splits = [trail.splits[split] for split in ("train", *unrecorded)]
            yield (
                f"{' and '.join(it.name for it in made)} are no record's output; "
                f"{_to_record('train', splits, made)}. If several commands make them, record each"
            )
            return
        yield from self._of(model, [trail.splits["train"]])
        for split, predictions in trail.predictions.items():
            yield from self._of(predictions, [model, trail.splits[split]])

    def _of(self, made: Place, origins: list[Place]) -> Iterator[str]:
        makers = self._lineage.makers(made)
        outputs = [output for step in makers for output in step.outputs]
        if (strays := self._outside(made, outputs)) or not makers:
            way = _to_record("NAME", origins, [made])
            yield f"{some_of(strays) or made.name} is no record's output; {way}"
            return
        # What one command writes side by side belongs together, as do its inputs.
        known = [*outputs, *(it for step in self._lineage.ancestry(makers) for it in step.inputs)]
        for origin in origins:
            yield from self._lacks(made, origin, known, makers[0])

    def _lacks(self, made: Place, origin: Place, known: list[Place], maker: Step) -> Iterator[str]:
        missed, is_absent = self._outside(origin, known), not origin.files(self._contents)
        if missed or (is_absent and not any(place.holds(origin) for place in known)):
            is_part = 0 < len(missed) < len(origin.files(self._contents))
            what = f"all of {origin.name} (not {some_of(missed)})" if is_part else origin.name
            yield f"{made.name} does not descend from {what}; {maker.to_add(origin)}"
        elif is_absent:
            yield f"{origin.name} is absent; fetch it, or correct its path in {ML_FILE}"

    def _outside(self, place: Place, others: list[Place]) -> list[str]:
        covered = (other.files(self._contents) for other in others)
        return sorted(map(self._trail.shelf.name, place.files(self._contents).difference(*covered)))
