"""The figures that a run could claim: each of one model on held-out rows, or a mean over folds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from phasegate_hooks.capture.recipes import Recipes
from phasegate_hooks.capture.rows import Rows, digest_of
from phasegate_hooks.capture.trials import Trial

# A split takes the rest, or rounds, so repeats may differ by a row.
_SAME_SIZE = 1


@dataclass(eq=False)
class Result:
    trials: list[Trial]
    """One model's held-out sets in the order of their scoring, or else the folds."""
    is_folded: bool = False
    again: list[Trial] = field(default_factory=list)
    """Trials that repeat one of the folds, such as the luckiest split at the end."""
    label: str = ""
    """Its class, with a number if there are several: `Ridge#2`."""

    @property
    def every_trial(self) -> list[Trial]:
        return [*self.trials, *self.again]

    @property
    def scored_at(self) -> int:
        return max(trial.scored_at for trial in self.every_trial)

    @property
    def is_scored(self) -> bool:
        return any(trial.is_scored for trial in self.trials)

    @cached_property
    def sets(self) -> frozenset[bytes]:
        return frozenset(digest_of(trial.ids) for trial in self.trials)

    @cached_property
    def is_partition(self) -> bool:
        """Is no row held out twice?"""
        ids = np.concatenate([trial.ids for trial in self.trials])
        return bool(np.bincount(ids).max() == 1)


def results_of(trials: Sequence[Trial], rows: Rows, recipes: Recipes) -> list[Result]:
    """In the order in which they were fitted."""
    grouper = _Grouper(rows, recipes)
    folded, singles = grouper.loops(sorted(trials, key=lambda trial: trial.made_at))
    by_model: dict[object, list[Trial]] = defaultdict(list)
    for trial in grouper.without_repeats(singles, folded):
        by_model[trial.predictor or trial].append(trial)
    held_out = [Result(sorted(own, key=lambda trial: trial.by.at)) for own in by_model.values()]
    return sorted([*folded, *held_out], key=_began)


def label(results: Sequence[Result]) -> None:
    totals, seen = Counter(result.trials[0].name for result in results), Counter[str]()
    for result in results:
        seen[name := result.trials[0].name] += 1
        result.label = f"{name}#{seen[name]}" if totals[name] > 1 else name


def _began(result: Result) -> int:
    return min(t.predictor.fit.at if t.predictor else t.made_at for t in result.trials)


class _Grouper:
    def __init__(self, rows: Rows, recipes: Recipes) -> None:
        self._rows, self._recipes = rows, recipes

    def loops(self, trials: Sequence[Trial]) -> tuple[list[Result], list[Trial]]:
        """The folds of each loop or cross-validation, and the trials that are in none."""
        groups: dict[object, list[Trial]] = defaultdict(list)
        rounds = Counter[object]()
        for trial in trials:
            fit = trial.predictor and trial.predictor.fit
            line = self._recipe(trial), fit and fit.site, trial.held.site
            # The same rows again are another try, as with another seed, and no further fold.
            rounds[rows := (line, digest_of(trial.ids))] += 1
            groups[line, rounds[rows]].append(trial)
        folded, singles = [], []
        for group in (own for alike in groups.values() for own in self._by_size(alike)):
            if self._are_folds(group):
                # The same order on every run, whichever worker was first.
                folded.append(Result(sorted(group, key=_place_among_folds), is_folded=True))
            else:
                singles += group
        return folded, singles

    def without_repeats(self, singles: Sequence[Trial], folded: list[Result]) -> Iterator[Trial]:
        """A split that is made again further down is a repeat too. Those go to `folded`."""
        alike: dict[object, list[Trial]] = defaultdict(list)
        for trial in singles:
            alike[self._kind_of_split(trial)].append(trial)
        loops = {self._kind_of_split(result.trials[-1]): result for result in folded}
        for kind, own in alike.items():
            loop, digests = loops.get(kind), [digest_of(trial.ids) for trial in own]
            is_joined = loop and (not loop.is_partition or not loop.sets.isdisjoint(digests))
            if kind is None or not (is_joined or len({*digests}) > 1):
                yield from own
                continue
            earlier = loop.trials if loop and is_joined else []
            distinct = {digest_of(trial.ids): trial for trial in (*earlier, *own)}
            repeats = Result([*distinct.values()], is_folded=True)
            repeats.again = [trial for trial in (*earlier, *own) if trial not in repeats.trials]
            folded[:] = [*(r for r in folded if not (is_joined and r is loop)), repeats]

    def _kind_of_split(self, trial: Trial) -> object:
        """What repeats have in common. None for a trial that can be no repeat of a hold-out."""
        if not trial.predictor or trial.predictor.fit.is_in_fold or trial.held.is_training:
            return None
        if trial.is_of_checkpoint:
            return None  # Its validation and test sets often have the same size.
        split = trial.held.split
        rows = self._rows.divided[split] if split else np.append(trial.ids, trial.training.ids)
        return self._recipe(trial), digest_of(rows), len(trial.every_id)

    def _recipe(self, trial: Trial) -> object:
        own = trial.predictor
        return own and (self._recipes.of(own.fit), own.variant)

    def _by_size(self, group: list[Trial]) -> list[list[Trial]]:
        """Folds and the steps of a backtest may differ in size. Overlapping splits may not."""
        is_drawn = all(t.held.split and t.held.split.how != "holdout" for t in group)
        sizes = [len(trial.every_id) for trial in group]
        if max(sizes) - min(sizes) <= _SAME_SIZE or is_drawn or Result(group).is_partition:
            return [group]
        by_size: dict[int, list[Trial]] = defaultdict(list)
        for trial, size in zip(group, sizes, strict=True):
            by_size[size].append(trial)
        return [*by_size.values()]

    def _are_folds(self, group: Sequence[Trial]) -> bool:
        """One model for each shop has rows of its own too, but none trains on another's."""
        if (
            len(group) < 2
            or len({id(trial.predictor and trial.predictor.fit) for trial in group}) < 2
        ):
            return len(group) > 1 and not group[0].predictor and self._overlap(*group[:2])
        return self._overlap(group[0], group[1])

    def _overlap(self, one: Trial, other: Trial) -> bool:
        known = self._rows.mask(np.append(one.ids, one.training.ids))
        return bool(known[other.training.ids].any() or known[other.ids].any())


def _place_among_folds(trial: Trial) -> tuple[int, int]:
    split = trial.held.split
    is_drawn = split and trial.predictor and trial.predictor.fit.is_in_fold
    return (split.at if split and is_drawn else trial.made_at), int(trial.ids.min())
