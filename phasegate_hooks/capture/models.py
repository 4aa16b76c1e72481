"""The models that a run scored, and which of them is judged on which rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture.likeness import positions_in, share
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.capture.scorings import Scoring
from phasegate_hooks.capture.trace import Call

# They differ from fold to fold, or when a model is fitted again, and it is still the same model.
_INCIDENTAL = ("random_state", "random_seed", "seed", "n_jobs", "verbose", "verbosity")
_ROUNDS = {"n_estimators", "iterations", "early_stopping_rounds", "eval_metric"}


class Model(NamedTuple):
    label: str
    """Its class, with a number if there are several: `Ridge#2`."""
    held_out: list[Scoring]
    """In the order in which they were scored."""
    is_folded: bool = False
    """Each of `held_out` is then a fold, with a fit of its own."""
    on_train: Scoring | None = None
    """Only without `held_out`: a scoring on rows that it was fitted on."""
    is_one_of_repeats: bool = False

    @property
    def scorings(self) -> list[Scoring]:
        return self.held_out or [*filter(None, [self.on_train])]

    @property
    def fit(self) -> Call:
        return self.scorings[0].fit

    @property
    def claims_held_out(self) -> bool:
        """Was it scored on something other than just its training rows?"""
        first = self.scorings[0]
        return bool(self.held_out) or len(first.scored.positions) < 0.9 * len(first.train.positions)

    @property
    def recency(self) -> tuple[bool, bool, int]:
        is_scored = any(it.is_scored for it in self.scorings)
        return self.claims_held_out, is_scored, max(it.by.at for it in self.scorings)


def models(scorings: Sequence[Scoring], rows: Rows) -> list[Model]:
    """In the order in which they were fitted."""
    by_fit: dict[Call, list[Scoring]] = {}
    for scoring in sorted(scorings, key=lambda it: (it.fit.at, it.is_scored, it.by.at)):
        by_fit.setdefault(scoring.fit, []).append(scoring)
    found, loops = [], dict[object, list[Scoring]]()
    for fit, own in by_fit.items():
        held_out = [it for it in own if share(rows.of(it.scored), rows.of(it.train)) < 0.5]
        if fit.kind == "cross-validation":
            found += _in_folds(own, rows)
        elif held_out := _distinct(held_out, rows):
            found.append(Model("", held_out))
            loops.setdefault((fit.site, *identity(fit)), []).append(held_out[0])
        elif scored := [it for it in own if it.is_scored]:
            found.append(Model("", [], on_train=min(scored, key=lambda it: len(it.scored.table))))
    for loop in loops.values():
        for model in (it for it in _in_folds(loop, rows) if it.is_folded):
            fits = {fold.fit for fold in model.held_out}
            found = [*(it for it in found if it.fit not in fits), model]
    return [*_labelled(sorted(found, key=lambda it: it.fit.at))]


def identity(fit: Call) -> tuple[str, tuple[tuple[str, str], ...]]:
    return fit.name, tuple(sorted(it for it in fit.settings.items() if it[0] not in _INCIDENTAL))


def like(saved: Call, found: Sequence[Model], rows: Rows) -> Model | None:
    """The scored model that was then fitted again, perhaps with another number of trees."""
    earlier = [it for it in found if it.held_out and it.fit.name in (saved.name, saved.outer)]
    earlier = [it for it in earlier if _has_same_data(saved, it.held_out[0], rows)]
    same = [it for it in earlier if identity(it.fit) == identity(saved)]
    close = [it for it in earlier if {*changed(saved, it.fit)} <= _ROUNDS]
    stopped = close if any(it.fit.stops_on for it in close) else []
    if same or stopped or len({identity(it.fit) for it in earlier}) == 1:
        return max(same or stopped or earlier, key=lambda it: it.recency)
    return None


def changed(saved: Call, scored: Call) -> list[str]:
    """The settings that both have, with different values."""
    ours, theirs = (dict(identity(it)[1]) for it in (saved, scored))
    return [name for name, value in ours.items() if theirs.get(name, value) != value]


def _has_same_data(saved: Call, scoring: Scoring, rows: Rows) -> bool:
    """At least its rows, about its columns and its labels. A vocabulary grows with the rows."""
    given, train, labels = saved.rows, scoring.train, scoring.fit.labels
    if not given or not saved.labels or not labels:
        return False
    fewer, more = sorted((given.width, train.table.width))
    if len(given) < 0.9 * len(train.positions) or fewer < 0.6 * more:
        return False
    steps = [it for it in rows.way_to(train.table) if it.call and "transform" in it.call.kind]
    is_untransformed = steps and share(steps[0].table.hashes, given.hashes) > 0.9
    has_no_more_steps = len(saved.parts) <= len(scoring.fit.parts)
    if is_untransformed and has_no_more_steps and share(train.table.hashes, given.hashes) < 0.1:
        return False
    found = positions_in(rows.ids[given], rows.of(train))
    ours, theirs = saved.labels.column(0, found[found >= 0]), labels.column(0, train.positions)
    return not len(ours) or (ours == theirs[found >= 0]).mean() > 0.9


def _distinct(scorings: list[Scoring], rows: Rows) -> list[Scoring]:
    """Without slices of another set, and without the same rows again after adding noise."""
    kept: list[Scoring] = []
    for scoring in sorted(scorings, key=lambda it: (not it.is_scored, -len(it.scored.table))):
        if not any(share(rows.of(scoring.scored), rows.of(it.scored)) > 0.9 for it in kept):
            kept.append(scoring)
    return [it for it in scorings if any(it is own for own in kept)]


def _in_folds(scorings: Sequence[Scoring], rows: Rows) -> list[Model]:
    """A repeated cross-validation gives one model for each repeat."""
    groups: list[list[Scoring]] = []
    for scoring in scorings:
        group = next((it for it in groups if _is_another_fold(scoring, it, rows)), None)
        groups.append([scoring]) if group is None else group.append(scoring)
    whole = [it for it in groups if len(it) == max(map(len, groups))]
    return [Model("", it, len(it) > 1, is_one_of_repeats=len(groups) > 1) for it in whole]


def _is_another_fold(scoring: Scoring, folds: list[Scoring], rows: Rows) -> bool:
    own, last = rows.of(scoring.scored), folds[-1]
    if scoring.fit is last.fit:
        taken = np.concatenate([it.scored.positions for it in folds])
        return not share(scoring.scored.positions, taken)
    if share(own, np.concatenate([rows.of(it.scored) for it in folds])) > 0.1:
        return False
    # One model for each shop has rows of its own too, but none trains on another's.
    return (
        max(share(own, rows.of(last.train)), share(rows.of(last.scored), rows.of(scoring.train)))
        > 0.5
    )


def _labelled(found: list[Model]) -> Iterator[Model]:
    totals, seen = Counter(it.fit.name for it in found), Counter[str]()
    for model in found:
        seen[name := model.fit.name] += 1
        yield model._replace(label=f"{name}#{seen[name]}" if totals[name] > 1 else name)
