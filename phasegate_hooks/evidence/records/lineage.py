"""Following files back through the steps that made them."""

from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import NamedTuple

from phasegate_hooks.evidence.records import dvc_files
from phasegate_hooks.evidence.records.places import Place
from phasegate_hooks.evidence.records.shelf import Shelf, UnreadableError
from phasegate_hooks.evidence.records.steps import Step, step_of


class Clash(NamedTuple):
    output: Place
    one: Step
    other: Step


class Lineage:
    def __init__(self, steps: Sequence[Step], ends: Sequence[Place]) -> None:
        self._outputs = [(step, output) for step in steps for output in step.outputs]
        self._before: dict[str, list[Step]] = {}
        found = {
            step.label: step for step in self.ancestry(s for e in ends for s in self.makers(e))
        }
        graph = {label: [it.label for it in self.before(step)] for label, step in found.items()}
        self.cycle: list[Step] = []
        self.way = list(found.values())
        """The steps that lead to the ends. Without a cycle, each follows those that it needs."""
        try:
            self.way = [found[label] for label in TopologicalSorter(graph).static_order()]
        except CycleError as error:
            self.cycle = [found[label] for label in error.args[1]]
        self.followed = [*ends, *(place for step in self.way for place in step.reads)]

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

    def clashes(self) -> Iterator[Clash]:
        outputs = [(step, output) for step, output in self._outputs if self.leads_on(output)]
        for (one, first), (other, second) in combinations(outputs, 2):
            if one is not other and first.overlaps(second):
                yield Clash(second if first.holds(second) else first, one, other)


def all_steps(shelf: Shelf) -> tuple[list[Step], list[UnreadableError]]:
    """With the errors in the project's files. One of those may have hidden a step."""
    steps: list[Step] = []
    errors: list[UnreadableError] = []
    for name in shelf.run_names():
        try:
            steps += [step_of(shelf, record)] if (record := shelf.run_record(name)) else []
        except UnreadableError as error:
            errors.append(error)
    for lock in filter(dvc_files.is_lock, shelf.dvc_files):
        try:
            steps += dvc_files.stages(shelf, lock)
        except UnreadableError as error:
            errors += [error] * dvc_files.is_own(shelf, lock)
    return steps, errors
