"""Following files back through the steps that made them."""

from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import NamedTuple

from phasegate_hooks.lineage.dvc import dvc_files
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records, UnreadableError
from phasegate_hooks.lineage.steps import Step, step_of


class Clash(NamedTuple):
    output: Place
    one: Step
    other: Step


class Lineage:
    def __init__(
        self, steps: Sequence[Step], ends: Sequence[Place], named: Sequence[Place] = ()
    ) -> None:
        """`named` are more files that matter, if a step on the way to the ends wrote them."""
        self._named = named
        self._outputs = [(step, output) for step in steps for output in step.outputs]
        self._before: dict[str, list[Step]] = {}
        found = {
            step.label: step for step in self.ancestry(s for e in ends for s in self.makers(e))
        }
        graph = {label: [it.label for it in self.before(step)] for label, step in found.items()}
        self.cycle: list[Step] = []
        self.steps = list(found.values())
        """The steps that lead to the ends. Without a cycle, each follows those that it needs."""
        try:
            self.steps = [found[label] for label in TopologicalSorter(graph).static_order()]
        except CycleError as error:
            self.cycle = [found[label] for label in error.args[1]]
        self.followed = [*ends, *(place for step in self.steps for place in step.reads)]

    def makers(self, place: Place) -> list[Step]:
        return [*{s.label: s for s, output in self._outputs if place.overlaps(output)}.values()]

    def before(self, step: Step) -> list[Step]:
        if step.label not in self._before:
            self._before[step.label] = [it for place in step.reads for it in self.makers(place)]
        return self._before[step.label]

    def ancestry(self, steps: Iterable[Step]) -> list[Step]:
        """The steps, and all that they descend from."""
        found: dict[str, Step] = {}
        for step in (pending := list(steps)):
            if step.label not in found:
                found[step.label] = step
                pending += self.before(step)
        return list(found.values())

    def leads_on(self, output: Place) -> bool:
        return any(place.overlaps(output) for place in self.followed)

    def binding(self, step: Step) -> list[Place]:
        """The outputs that must stay as it wrote them. A log that it was seen to write need not."""
        places = (*self.followed, *self._named)
        return [
            it for it in step.outputs if not step.is_found or any(p.overlaps(it) for p in places)
        ]

    def clashes(self) -> Iterator[Clash]:
        outputs = [(step, output) for step, output in self._outputs if self.leads_on(output)]
        for (one, first), (other, second) in combinations(outputs, 2):
            if one is not other and first.overlaps(second):
                yield Clash(second if first.holds(second) else first, one, other)


def all_steps(
    records: Records, instead: Step | None = None
) -> tuple[list[Step], list[UnreadableError]]:
    """With the errors in the project's files. One of those may have hidden a step.

    `instead` stands in for the record of its name.
    """
    steps: list[Step] = []
    errors: list[UnreadableError] = []
    for name in records.run_names():
        try:
            steps += [step_of(records, record)] if (record := records.run_record(name)) else []
        except UnreadableError as error:
            errors.append(error)
    if instead:
        steps = [instead, *(step for step in steps if step.label != instead.label)]
    found = [output for step in steps if step.is_found for output in step.outputs]
    steps = [without_later_outputs(step, steps) for step in steps]
    for lock in filter(dvc_files.is_lock, records.dvc_files):
        try:
            stages = dvc_files.stages(records, lock)
        except UnreadableError as error:
            errors += [error] if dvc_files.is_own(records, lock) else []
            continue
        # A recorded `dvc repro` speaks for the stages that it ran.
        steps += (s for s in stages if not any(o.overlaps(it) for o in s.outputs for it in found))
    return steps, errors


def without_later_outputs(step: Step, others: Sequence[Step]) -> Step:
    """A folder that it read counts without what it, and the steps after it, put there."""
    if not step.is_found or all(place.is_file for place in step.inputs):
        return step
    later = {step.label: step}
    for earlier in (pending := [step]):
        for other in (it for it in others if it.label not in later):
            if any(out.holds(place) for out in earlier.outputs for place in other.inputs):
                later[other.label] = other
                pending.append(other)
    made = [output.pattern.prefix for it in later.values() for output in it.outputs]
    return step._replace(inputs=tuple(place.without(made) for place in step.inputs))
