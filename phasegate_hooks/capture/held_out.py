"""The sets of rows that were held out from a model: every row of each, predicted or not."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import events
from phasegate_hooks.capture.answers import Answers, Predictor
from phasegate_hooks.capture.events import Site, Split
from phasegate_hooks.capture.fits import Fits
from phasegate_hooks.capture.rows import Rows, digest_of, is_first
from phasegate_hooks.capture.scorings import Scoring
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

# Of some rows, this share must lie among others to count as a part of them.
_MOST = 0.9
_LATEST_SPLITS = 30
_LOOP = 3


class Part(NamedTuple):
    """Rows that were set apart together."""

    ids: Array
    split: Split | None = None
    """None for a source of their own, or a stretch of one."""


@dataclass(eq=False)
class HeldOut:
    ids: Array
    """Those that were predicted, each once."""
    site: Site
    is_scored: bool
    split: Split | None = None
    left_out: Array = field(default_factory=lambda: np.empty(0, int))
    leading: int = 0
    """How many first rows served only as the inputs of a window."""
    is_training: bool = False
    """Nothing was held out: these are rows that the model was fitted on."""
    is_data_set: bool = False
    """A loop over the batches of one gave them."""


class Parts:
    def __init__(self, rows: Rows, fits: Fits) -> None:
        self._rows, self._fits = rows, fits
        self._splits = sorted(rows.divided, key=lambda split: split.at)
        self._by_digest: dict[bytes, Part] = {}
        self._digested = 0

    def sets(
        self, predictor: Predictor, answers: Sequence[Answers], scorings: Sequence[Scoring]
    ) -> Iterator[list[HeldOut]]:
        """Those that were held out, and then what has to do if none of those has labels."""
        training = self._fits.training(predictor.fit)
        assert training
        trained = self._rows.mask(training.ids)
        groups = [*self._groups(answers, scorings, trained)]
        apart = [g for g in groups if not trained[g.ids].all() and not _covers(g.ids, trained)]
        sets = self._in_parts(apart, answers, trained)
        yield [*sets, *self._trained_test_set(groups, apart, answers, trained)]
        together = [group for group in groups if group not in apart]
        rests = [HeldOut(g.ids[~trained[g.ids]], g.site, g.is_scored) for g in together]
        yield self._in_parts([rest for rest in rests if len(rest.ids)], answers, trained)
        scored = sorted((group for group in together if group.is_scored), key=lambda g: len(g.ids))
        yield [HeldOut(group.ids, group.site, True, is_training=True) for group in scored[:1]]

    def _trained_test_set(
        self,
        groups: Sequence[HeldOut],
        apart: Sequence[HeldOut],
        answers: Sequence[Answers],
        trained: Array,
    ) -> Iterator[HeldOut]:
        """Rows that were set aside and scored last, but that trained the model too.

        An honest validation set must not stand in for them.
        """
        call = answers[-1].call
        last = next((group for group in reversed(groups) if group.site == call.site), None)
        if not last or last in apart or _covers(last.ids, trained):
            return
        part = self._exact_part(last.ids, call.at)
        is_aside = part and part.split and len(part.ids) < max(map(len, part.split.parts))
        is_aside = is_aside or self._is_a_smaller_source(last.ids, trained)
        is_all_there_is = last.is_data_set and not apart
        if (is_aside and (last.is_scored or last.is_data_set)) or is_all_there_is:
            yield replace(last, is_training=True)

    def _is_a_smaller_source(self, ids: Array, trained: Array) -> bool:
        origin, *others = self._rows.origins_of(ids)
        is_source = isinstance(origin.event, events.Read) and len(origin.table) == len(ids)
        return is_source and not others and 2 * len(ids) < trained.sum()

    def _in_parts(
        self, chosen: Sequence[HeldOut], answers: Sequence[Answers], trained: Array
    ) -> list[HeldOut]:
        predictor = answers[0].predictor
        at = max(own.call.at for own in answers)
        by_part: dict[bytes, tuple[Part | None, list[HeldOut]]] = {}
        for group in self._merged(chosen, at):
            part = self.part_of(group.ids, trained, at)
            by_part.setdefault(digest_of(part.ids) if part else b"", (part, []))[1].append(group)
        return [
            held
            for part, own in by_part.values()
            for held in (self._within(part, own, predictor) if part else own)
        ]

    def part_of(self, ids: Array, trained: Array, at: int) -> Part | None:
        """The smallest that has these rows, and not the bulk of the training rows."""
        if exact := self._exact_part(ids, at):
            return exact
        count = bisect_right(self._splits, at, key=lambda split: split.at)
        own, latest = self._rows.mask(ids), self._splits[:count][-_LATEST_SPLITS:]
        parts = [part for split in latest for part in self._parts_of(split)]
        sources = (origin for origin in self._rows.origins_of(ids))
        parts += [
            Part(self._rows.ids[o.table]) for o in sources if isinstance(o.event, events.Read)
        ]
        fitting = [
            part
            for part in parts
            if own[part.ids].sum() >= _MOST * len(ids)
            and 2 * trained[part.ids].sum() < trained.sum()
        ]
        return min(fitting, key=lambda part: len(part.ids), default=None) or self._stretch(
            ids, trained
        )

    def _exact_part(self, ids: Array, at: int) -> Part | None:
        count = bisect_right(self._splits, at, key=lambda split: split.at)
        for split in self._splits[self._digested : count]:
            for part in self._parts_of(split):
                self._by_digest[digest_of(part.ids)] = part
        self._digested = max(self._digested, count)
        return self._by_digest.get(digest_of(ids))

    def _parts_of(self, split: Split) -> Iterator[Part]:
        divided = self._rows.divided[split]
        return (Part(divided[part], split) for part in split.parts if len(part))

    def _stretch(self, ids: Array, trained: Array) -> Part | None:
        """Where the training rows lack none between them, as with a cut in time, nor may these."""
        training = np.flatnonzero(trained)
        is_unbroken = training[-1] - training[0] + 1 == len(training)
        if not is_unbroken or len(self._rows.origins_of(np.append(ids, training[0]))) > 1:
            return None
        stretch = np.arange(ids.min(), ids.max() + 1)
        return None if trained[stretch].any() else Part(stretch)

    def _groups(
        self, answers: Sequence[Answers], scorings: Sequence[Scoring], trained: Array
    ) -> Iterator[HeldOut]:
        """The rows of each call, without those that were made up from held-out ones."""
        scored = {own for scoring in scorings for own in scoring.answers}
        calls = []
        for own in answers:
            is_whole = own.call.out_of > 0 and not own.call.is_share
            calls.append(HeldOut(own.ids, own.call.site, own in scored, is_data_set=is_whole))
        seen = {own.ids.tobytes() for own in answers}
        for scoring in scorings:
            if (content := scoring.ids.tobytes()) not in seen:
                seen.add(content)
                calls.append(HeldOut(scoring.ids, scoring.call.site, True))
        for call in calls:
            real = call.ids[is_first(call.ids)]
            for origin in self._rows.origins_of(real):
                given = origin.event.rows if isinstance(origin.event, events.Resampled) else None
                if given and not trained[self._rows.ids[given]].any():
                    real = real[self._rows.mask(self._rows.ids[given])[real]]
            if len(real):
                yield replace(call, ids=real)

    def _merged(self, groups: Sequence[HeldOut], at: int) -> list[HeldOut]:
        """A subset is no set of its own, and nor is one batch or region of a loop."""
        found: list[HeldOut] = []
        masks: list[Array] = []
        sites = [group.site for group in groups]
        for group in sorted(groups, key=lambda group: -len(group.ids)):
            # One line may also score a validation set and then a test set.
            is_whole = group.is_scored or group.is_data_set
            is_looped = sites.count(group.site) >= _LOOP or not is_whole
            if is_looped and len(groups) <= _LOOP and self._exact_part(group.ids, at):
                is_looped = False
            for whole, mask in zip(found, masks, strict=True):
                is_inside = mask[group.ids].mean() >= _MOST
                if is_inside or (is_looped and whole.site == group.site):
                    whole.ids = np.concatenate([whole.ids, group.ids[~mask[group.ids]]])
                    whole.is_scored |= group.is_scored
                    mask[group.ids] = True
                    break
            else:
                found.append(group)
                masks.append(self._rows.mask(group.ids))
        return found

    def _within(self, part: Part, groups: list[HeldOut], predictor: Predictor) -> list[HeldOut]:
        """Stretches of a part that are scored apart, as for validation, are sets of their own."""
        places = [np.sort(positions_in(part.ids, group.ids)) for group in groups]
        is_cut = all(own[-1] - own[0] + 1 == len(own) for own in places)
        are_apart = is_cut and all(group.is_scored for group in groups)
        if not (are_apart or all(group.is_data_set for group in groups)):
            ids = np.concatenate([group.ids for group in groups])
            is_scored = any(group.is_scored for group in groups)
            groups = [HeldOut(ids[is_first(ids)], groups[0].site, is_scored)]
        used = self._rows.mask(np.concatenate([group.ids for group in groups]))
        if not used[part.ids].all():
            used |= self._learnt_from(part, used, predictor)
        last, missing = groups[-1], np.flatnonzero(~used[part.ids])
        is_leading = len(missing) and missing[-1] == len(missing) - 1 < len(part.ids) // 2
        if is_leading and np.all(np.diff(part.ids) == 1):
            last.leading = len(missing)
        else:
            last.left_out = part.ids[missing]
        for group in groups:
            group.split = part.split
        return groups

    def _learnt_from(self, part: Part, scored: Array, predictor: Predictor) -> Array:
        """The rows of a part that served another purpose, such as stopping or validating."""
        inside, found = self._rows.mask(part.ids), np.zeros(self._rows.count, bool)
        tables = {table for fit in self._fits.all for table in (fit.rows, *fit.stops_on)}
        for table in filter(None, (*tables, *self._rows.data_sets)):
            ids = self._rows.ids[table]
            is_aside = inside[ids[0]] and inside[ids].all() and not scored[ids].any()
            if is_aside or table is predictor.fit.rows:
                found[ids] = True
        return found


def _covers(ids: Array, trained: Array) -> bool:
    return bool(trained[ids].sum() >= _MOST * trained.sum())
