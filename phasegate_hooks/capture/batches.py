"""A loop over small batches, as the one call that it could have been.

A few rows say too little to be traced on their own, and there may be very many such calls.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phasegate_hooks.capture.events import Event, Learned, Predicted, Scored, Table, Transformed
from phasegate_hooks.probe import containers
from phasegate_hooks.probe.tables import HEAD, Block

_FEWEST = 3
_Batch = Predicted | Transformed


def joined_batches(events: Sequence[Event]) -> list[Event]:
    found: list[Event] = []
    joiner = _Joiner()
    stretch: list[Event] = []
    for event in events:
        # Another state may follow a fit, so no loop of batches reaches across one.
        if isinstance(event, Learned):
            found += [*joiner.join(stretch), event]
            stretch = []
        else:
            stretch.append(event)
    return [*found, *joiner.join(stretch)]


class _Joiner:
    def __init__(self) -> None:
        self._joined: dict[tuple[Table, ...], Table] = {}

    def join(self, events: list[Event]) -> Iterator[Event]:
        loops: dict[object, list[Event]] = {}
        for event in events:
            loops.setdefault(_loop_of(event) or event, []).append(event)
        looped = {
            batch.made
            for loop in loops.values()
            for batch in loop
            if len(loop) >= _FEWEST and isinstance(batch, Predicted)
        }
        swept = {len(e.rows) for e in events if isinstance(e, Predicted) and e.rows and e.out_of}
        found: list[Event] = []
        for loop in loops.values():
            first = loop[0]
            if isinstance(first, Scored) and len(loop) > 1 and _count(loop) in swept:
                found.append(self._as_one(loop))
                continue
            # A metric in a loop over thresholds or resamples is no loop over batches.
            is_apart = isinstance(first, Scored) and not _scores_each_batch(loop, looped)
            is_apart |= (
                isinstance(first, _Batch) and len({getattr(e, "rows", 0) for e in loop}) == 1
            )
            found += loop if len(loop) < _FEWEST or is_apart else [self._as_one(loop)]
        # A joined call stands where its last batch did, after all that led to it.
        return iter(sorted(found, key=lambda event: event.at))

    def _as_one(self, loop: list[Event]) -> Event:
        last = loop[-1]
        if isinstance(last, Scored):
            calls = [event for event in loop if isinstance(event, Scored)]
            sides = zip(*(call.sides for call in calls), strict=True)
            values = [call.value for call in calls if call.value is not None]
            return replace(last, sides=[*map(self._table, sides)], value=None, of_batches=values)
        assert isinstance(last, _Batch)
        batches = [event for event in loop if isinstance(event, _Batch)]
        rows = self._table([batch.rows for batch in batches])
        return replace(last, rows=rows, made=self._table([batch.made for batch in batches]))

    def _table(self, batches: Sequence[Table | None]) -> Table:
        tables = tuple(filter(None, batches))
        if tables not in self._joined:
            self._joined[tables] = stacked(tables)
        return self._joined[tables]


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of all, one after the other."""
    first = tables[0]
    facts = {"length": sum(map(len, tables)), "width": first.width, "names": first.names}
    found = Table(f"{first.key}+{len(tables)}", "", facts, {})
    found.pieces = tables
    indexes = [table.index for table in tables if table.index is not None]
    if len(indexes) == len(tables) and len({index.dtype.kind for index in indexes}) == 1:
        found.index = np.concatenate(indexes)
    if all(table.has_values for table in tables):
        found.blocks = _stacked_blocks(tables)
    else:
        hashes = [own for table in tables if (own := table.hashes) is not None]
        found.known_hashes = np.concatenate(hashes) if len(hashes) == len(tables) else None
    return found


def _stacked_blocks(tables: Sequence[Table]) -> list[Block]:
    matrices = [table.blocks[0] for table in tables if not table.taken and len(table.blocks) == 1]
    if len(matrices) == len(tables) and all(block.texts is None for block in matrices):
        return [Block(np.concatenate([block.values for block in matrices]), kind=matrices[0].kind)]
    columns = ([table.column(number) for table in tables] for number in range(tables[0].width))
    return [containers.block_of(np.concatenate(pieces)) for pieces in columns]


def _loop_of(event: Event) -> object:
    """What the calls of one loop have in common. None for a call that is no small batch."""
    if isinstance(event, Scored):
        tables = event.sides
        own: object = event.name
    elif isinstance(event, _Batch):
        tables = event.rows, event.made
        own = event.model, getattr(event, "output", ""), getattr(event, "variant", "")
    else:
        return None
    # A metric follows a loader's batches, which may have any size.
    sized = [t for t in tables if t and (len(t) <= HEAD or isinstance(event, Scored))]
    if (
        len(sized) < len(tables)
        or len(sized[0]) != len(sized[1])
        or getattr(event, "is_in_fold", False)
    ):
        return None
    return event.site, own, *((table.width, *(table.names or ())) for table in sized)


def _count(loop: list[Event]) -> int:
    return sum(len(event.sides[0] or ()) for event in loop if isinstance(event, Scored))


def _scores_each_batch(loop: list[Event], looped: set[Table | None]) -> bool:
    return all(isinstance(event, Scored) and not looped.isdisjoint(event.sides) for event in loop)
