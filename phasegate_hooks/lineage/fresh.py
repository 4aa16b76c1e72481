"""`fresh`: the model and the predictions were made from today's inputs."""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from phasegate_hooks.basics.paths import folders_above, join, normal_path
from phasegate_hooks.basics.text import counted, one_line, some_of
from phasegate_hooks.contract.captures import CAPTURED_FOLDER, capturing_record
from phasegate_hooks.contract.checks import Check
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.ml_keys import SPLITS, has_scores, paths_at, predicted_files
from phasegate_hooks.contract.runs import seal
from phasegate_hooks.git.subjects import Subject
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.answers import Answer, answer
from phasegate_hooks.lineage.code import code_run_by
from phasegate_hooks.lineage.dvc import dvc_files
from phasegate_hooks.lineage.graph import Lineage, all_steps
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.lineage.staleness import Comparison
from phasegate_hooks.lineage.steps import Step

_MOST_SEALS = 20


class _Trail:
    """The records that lead to the model and the predictions. It needs no data."""

    def __init__(self, check: Check, subject: Subject) -> None:
        assert check.builtin
        ml = check.builtin.to_json()["ml"]
        self.records = records = Records(subject, check.root)

        def places(paths: Iterable[str]) -> list[Place]:
            return [Place(records, normal_path(path)) for path in paths]

        self.model = places(paths_at(ml, "model"))
        # A command predicts anew whenever it is asked, but it may read what a step has made.
        self.predictions = {split: places(it) for split, it in predicted_files(ml).items()}
        self.splits = {
            it: places(paths_at(ml, f"data.{it}")) for it in (*SPLITS, *self.predictions)
        }
        self.predicted = [place for it in self.predictions.values() for place in it]
        self.is_captured = any(capturing_record(it.name) for it in self.predicted)
        steps, self.errors = all_steps(records)
        self.all_steps = steps
        self.has_scores = has_scores(ml)
        outputs = [output for step in steps for output in step.outputs]
        self.written = [
            it
            for it in self.model
            if self.has_scores and self.predicted and not any(map(it.overlaps, outputs))
        ]
        """The prompts and the code that were evaluated, which people write and no record makes."""
        self.ends = [*(it for it in self.model if it not in self.written), *self.predicted]
        helpers = places(ml.get("predict", {}).get("inputs", ()))
        made = [it for it in helpers if any(it.overlaps(o) for s in steps for o in s.outputs)]
        named = [*places([CAPTURED_FOLDER]), *(p for it in self.splits.values() for p in it)]
        self.lineage = Lineage(steps, [*self.ends, *made], named)
        self.pins, errors = dvc_files.pins_on(records, self.lineage.followed)
        self.errors += errors


def with_inputs(check: Check, subject: Subject) -> Check:
    trail = _Trail(check, subject)
    records, lineage = trail.records, trail.lineage
    outputs = [output for step in lineage.steps for output in lineage.binding(step)]
    needed = [*lineage.followed, *filter(lineage.leads_on, outputs), *(p.place for p in trail.pins)]
    files = [
        *(file for step in lineage.steps for file in step.files),
        *(pin.file for pin in trail.pins),
        *(records.name(error.file) for error in trail.errors),
        *dvc_files.rule_files(records, [*needed, *outputs]),
    ]
    if not all(map(lineage.makers, trail.ends)):
        # So that deleting one that lies above the project still counts as a change to it.
        files += (records.name(join(folder, "dvc.lock")) for folder in folders_above(check.root))
    required, others = (
        [p.input for p in it if not p.leaves_repository] for it in (needed, outputs)
    )
    return check.with_inputs(required, [*others, *map(Place.as_input, files)])


def judge(check: Check, contents: "Contents") -> Answer:
    trail = _Trail(check, contents.subject)
    steps = trail.lineage.steps
    faults = [*_blanks(trail), *map(trail.records.located, trail.errors), *_tangles(trail.lineage)]
    comparison = Comparison(trail.records, contents)
    if not faults:
        faults = [*comparison.faults(trail.lineage, trail.pins)]
        faults += _Descent(trail, contents).faults()
        faults += _unlisted_code(trail, contents)
        faults += _behind_caches(trail)
    names = some_of([place.name for place in trail.ends])
    verb = "was" if len(trail.ends) == 1 else "were"
    by = some_of([step.label for step in steps], 10)
    caveats = [*_caveats(steps, comparison.compared_here)]
    return answer(caveats, faults, f"{names} {verb} made from today's inputs, by {by}")


def _blanks(trail: _Trail) -> Iterator[str]:
    keys = [] if trail.model or trail.is_captured else ["model"]
    needed = () if trail.has_scores else ("train", *trail.predictions)
    keys += (f"data.{it}" for it in needed if not trail.splits[it])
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


def _unlisted_code(trail: _Trail, contents: Contents) -> Iterator[str]:
    """A change to code that a step runs, and does not list, would go unseen."""
    records = trail.records
    for step in trail.lineage.steps:
        listed = (*step.reads, *step.outputs)
        paths = code_run_by(records.subject, records.root, step.folder, step.command)
        code = (Place(records, records.name(path), is_literal=True) for path in paths)
        if unlisted := [it.name for it in code if not any(place.holds(it) for place in listed)]:
            yield (
                f"{step.label} runs {some_of(unlisted)}, and would not notice a change there; "
                f"{step.to_add_code}"
            )


def _behind_caches(trail: _Trail) -> Iterator[str]:
    followed = trail.lineage.followed
    for step in trail.lineage.steps:
        if step.unknown_caches:
            yield (
                f"{step.label} reused {some_of([*step.unknown_caches])}, which no recorded run "
                f"made, so its inputs are not known; delete the cache, and run `{step.again}`"
            )
        for source in step.unread:
            if not any(map(Place(trail.records, source).overlaps, followed)):
                yield (
                    f"the source {source} is no longer behind {step.label}; if a cache hides it, "
                    f"delete the cache, and run `{step.again}`. If it is no longer used, take it "
                    f"out of `sources` in {ML_FILE}, and run `{step.from_last_run}`"
                )


def _caveats(steps: Sequence[Step], compared_here: set[str]) -> Iterator[str]:
    for step in steps:
        if step.assumed:
            yield f"{step.label} is assumed, and was not seen to run: {one_line(step.assumed)}"
        if step.external:
            outside = counted(step.external, "input")
            yield f"{step.label} has {outside} outside the repository, which cannot be compared"
        if step.unpinned:
            here = " in git; files are compared on this machine only"
            pinned = f"pinned{here}" if step.label in compared_here else "pinned"
            yield f"{step.label} got data from {' and '.join(step.unpinned)}, which is not {pinned}"
        if step.unseen:
            yield f"{step.label} ran {some_of([*step.unseen])}, whose inputs were not seen"


def _to_record(name: str, inputs: Sequence[Place], outputs: Sequence[Place]) -> str:
    words = [word for it in inputs for word in ("--in", it.name)]
    words += [word for it in outputs for word in ("--out", it.name)]
    return (
        f"run `phasegate record {name} -- COMMAND` and `git add` the record, or use a DVC stage. "
        f"A command that is not Python also needs `--in CODE {shlex.join(words)}`"
    )


class _Descent:
    """File by file: a record of part of a folder would not notice a change in the rest."""

    def __init__(self, trail: _Trail, contents: "Contents") -> None:
        self._trail = trail
        self._lineage = trail.lineage
        self._contents = contents

    def faults(self) -> Iterator[str]:
        trail, makers = self._trail, self._lineage.makers
        if lost := [fault for end in trail.ends if not makers(end) for fault in self._lost(end)]:
            yield from lost
            return
        unrecorded = {s: it for s, it in trail.predictions.items() if not any(map(makers, it))}
        if unrecorded and not trail.written and not any(map(makers, trail.model)):
            # One script mostly makes them all, and could not be recorded a part at a time.
            made = [*trail.model, *(place for it in unrecorded.values() for place in it)]
            splits = [place for split in ("train", *unrecorded) for place in trail.splits[split]]
            yield (
                f"{' and '.join(it.name for it in made)} are no record's output; "
                f"{_to_record('train', splits, made)}. If several commands make them, record each"
            )
            return
        for model in (it for it in trail.model if it not in trail.written):
            # A captured split was written from the very rows that the model was fitted on.
            yield from self._of(model, [] if trail.is_captured else trail.splits["train"])
        for split, predictions in trail.predictions.items():
            # Each fold was predicted by a model of its own.
            models = [] if split == "folds" else trail.model
            for place in predictions:
                yield from self._of(place, [*models, *trail.splits[split]])

    def _lost(self, end: Place) -> Iterator[str]:
        """A record did write it, and does not name it."""
        files = map(self._trail.records.name, sorted(end.files(self._contents))[:_MOST_SEALS])
        places = (end, *(Place(self._trail.records, name, is_literal=True) for name in files))
        sealing = [step for step in self._trail.all_steps if step.withheld]
        digests = (found for place in places for found in place.digests(self._contents))
        seals = set(map(seal, digests)) if sealing else set()
        for step in sealing:
            if seals.intersection(step.withheld):
                yield (
                    f"{step.label} wrote {end.name} before anything depended on it, so it does not "
                    f"name it yet; run `{step.from_last_run}`, or else `{step.again}`"
                )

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
        return sorted(
            map(self._trail.records.name, place.files(self._contents).difference(*covered))
        )
