"""Which call made each state of a model, and from which rows."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture.batches import stacked
from phasegate_hooks.capture.events import Event, Learned, Model, Table
from phasegate_hooks.capture.rows import Rows, is_first
from phasegate_hooks.probe.cells import Array


class Training(NamedTuple):
    """Each row once."""

    ids: Array
    labels: Array


class Fits:
    def __init__(self, happened: Sequence[Event], rows: Rows) -> None:
        self.all = [event for event in happened if isinstance(event, Learned)]
        self._rows = rows
        self._making: dict[str, list[Learned]] = defaultdict(list)
        self._holding: dict[str, list[Learned]] = defaultdict(list)
        self._peers: dict[Learned, list[Learned]] = defaultdict(list)
        """The other processes of one training reach the same state, each with its own rows."""
        for fit in self.all:
            if (model := fit.model) and fit.is_checkpoint and model.state in self._making:
                self._peers[self._making[model.state][0]].append(fit)
            elif model:
                self._making[model.state].append(fit)
                inner = [model.core, *(step.state for step in model.steps if not step.is_frozen)]
                for state in inner:
                    self._holding[state].append(fit)
        self.training = cache(self._training)

    def of(self, model: Model, at: int) -> Learned | None:
        """The fit that gave the model what it predicts by, as of that time."""
        for state in (model.state, model.core, *model.bases[-1:], model.was):
            if state and (fit := self.of_state(state, at)):
                return fit
        return None

    def of_state(self, state: str, at: int) -> Learned | None:
        fits = self._making.get(state) or self._holding.get(state) or []
        earlier = bisect_right(fits, at, key=lambda fit: fit.at)
        return fits[max(earlier - 1, 0)] if fits else None

    def is_edited(self, model: Model, at: int) -> bool:
        """Were its weights or settings changed after its fit?"""
        return not any(self.of_state(state, at) for state in (model.core, *model.bases))

    def batches(self, fit: Learned) -> list[Learned]:
        """It, after the earlier fits to which it only added a batch."""
        found = [fit]
        while (state := found[-1].continues) and (earlier := self.of(state, found[-1].at - 1)):
            if earlier.at >= found[-1].at:
                break
            found.append(earlier)
        return [own for one in found[::-1] for own in (*self._peers.get(one, ()), one)]

    def bases(self, fit: Learned, model: Model | None = None) -> Iterator[Learned]:
        """The fits that it builds on, and those that they build on in turn."""
        pending, seen = [(fit, model or fit.model)], {fit}
        for own, held in pending:
            states = [*(base.state for base in own.builds_on), *(held.bases if held else ())]
            for base in filter(None, (self.of_state(state, own.at - 1) for state in states)):
                if base not in seen:
                    seen.add(base)
                    pending.append((base, base.model))
                    yield base

    def _training(self, fit: Learned) -> Training | None:
        """None unless it had rows, and one label for each."""
        pairs = {(batch.rows, batch.labels): None for batch in self.batches(fit)}
        tables: list[Table] = []
        for rows, labels in pairs:
            if not (rows and labels and labels.has_values and labels.width == 1):
                return None
            tables.append(labels)
        ids = np.concatenate([self._rows.ids[rows] for rows, _ in pairs if rows])
        values = (stacked(tables) if tables[1:] else tables[0]).column()
        if len(values) != len(ids):
            return None
        first = is_first(ids)
        return Training(ids[first], values[first])
