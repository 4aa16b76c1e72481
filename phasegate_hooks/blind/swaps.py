"""Which labels of which sources to swap. These are guesses: the run shows whether they held."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import conversions, events, likeness
from phasegate_hooks.capture.events import Table
from phasegate_hooks.capture.rows import is_first
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

# If every label of two classes were swapped, a column's correlation would only change its sign.
_SHARE_SWAPPED = 0.85
# So many rows may stay as they are to keep the script on its course, unless that must be sure.
_SHARE_SPARED = 0.2
_TIME = re.compile(r"(?i)(.*[\W_])?(date|time|datetime|timestamp|day|week|month|year|period|ds|t)")
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d([-/]\d\d.*)?")


class Source(NamedTuple):
    """A table that was read, and that has the labels of some test rows."""

    read: events.Read
    columns: list[int]
    positions: Array
    """Of each test row, or -1."""


class Swaps(NamedTuple):
    donors: Array
    """For each test row, the position of the one whose label it gets."""
    tables: dict[str, tuple[list[int], bytes]]
    """For the probe. By a table's key: the columns, and the order of rows in which to give them."""


class Times(NamedTuple):
    name: str
    ranks: Array
    """Of the test rows."""


def sources(survey: Survey, trial: Trial, made: set[str]) -> list[Source]:
    """Empty unless every test row is in one. The files in `made` follow from earlier ones."""
    reads = {e.table: e for e in reversed(survey.events) if isinstance(e, events.Read)}
    given = [read for read in reads.values() if read.source not in made and read.table.has_values]
    placed = [*_placed(survey, trial, given)]
    for has_labels in (_is_same, _is_ordered_alike, _is_binned, _is_mostly_same):
        found = []
        for read, positions, rows, labels in placed:
            table, numbers = read.table, range(read.table.width)
            named = [n for n in numbers if table.names and table.names[n] == trial.label_name]
            tried = named if has_labels is _is_mostly_same else numbers
            columns = [n for n in tried if has_labels(table.column(n, rows), labels)]
            if has_labels is not _is_same:
                # A feature may happen to give the labels too. Swapping it would change the run.
                columns = [n for n in columns if not _is_feature(survey, trial, table, n)]
            found += [Source(read, columns, positions)] if columns else []
        if found and np.any([source.positions >= 0 for source in found], axis=0).all():
            return found
    return []


def swaps(trial: Trial, found: Sequence[Source], among: Array, is_careful: bool) -> Swaps:
    """`among` marks the test rows that may be swapped. With `is_careful`, doubtful ones are not."""
    spared = np.zeros(len(among), bool)
    classes = likeness.ranks(trial.scored_truth) if len(trial.classes) else spared.astype(int)
    for source in found:
        for doubtful in (_with_twins(source), _before_first_of_a_class(source, trial)):
            # Of each class, since a rare one may lie wholly among them.
            shares = np.bincount(classes, doubtful) / np.bincount(classes)
            spared |= doubtful if is_careful or shares.max() <= _SHARE_SPARED else False
    donors = np.arange(len(among))
    # A label can only go to a row that is in the same sources.
    groups = likeness.ranks(sum(2**n * (source.positions >= 0) for n, source in enumerate(found)))  # type: ignore[arg-type]
    for group in np.unique(groups):
        rows = np.flatnonzero(among & ~spared & (groups == group))
        donors[rows] = rows[_against(trial, rows, is_whole=not among.all())]
    tables = {}
    for read, columns, positions in found:
        order, has = np.arange(len(read.table), dtype=np.int64), positions >= 0
        order[positions[has]] = positions[donors[has]]
        tables[read.table.key] = columns, order.tobytes()
    return Swaps(donors, tables)


def times(survey: Survey, trial: Trial, declared: str | None) -> Times | None:
    """Where every test row comes after every training row, by a column or in the source's order."""
    ids, count = np.concatenate([trial.ids, trial.training.ids]), len(trial.ids)
    for table in survey.labels.sources:
        if (positions := positions_in(survey.rows.ids[table], ids)).min() < 0:
            continue
        for number, name in enumerate(table.names or () if table.has_values else ()):
            values = table.column(number, positions)
            is_date = values.dtype.kind == "M" or bool(_ISO_DATE.fullmatch(str(values[0])))
            if name == declared or is_date or _TIME.fullmatch(name):
                ranks = likeness.ranks(values)
                if ranks[:count].min() >= ranks[count:].max() and np.ptp(ranks[:count]):
                    return Times(f'"{name}"', ranks[:count])
    is_in_order = len(survey.rows.origins_of(ids)) == 1 and ids[:count].min() > ids[count:].max()
    return Times("the order of the rows", trial.ids) if is_in_order else None


def _placed(
    survey: Survey, trial: Trial, reads: Sequence[events.Read]
) -> Iterator[tuple[events.Read, Array, Array, Array]]:
    """Each with where it has the test rows, and with all its rows whose labels are known."""
    ids = np.concatenate([trial.ids, trial.training.ids])
    labels = np.concatenate([trial.scored_truth, trial.training.labels])
    tables = [read.table for read in reads]
    # The features may come from no reader, as those of a graph do from a pickle.
    tables += [origin.table for origin in survey.rows.origins_of(ids)]
    found = {table: positions_in(survey.rows.ids[table], ids) for table in dict.fromkeys(tables)}
    having = {table: own for table, own in found.items() if own[: len(trial.ids)].max() >= 0}
    for read in reads:
        # Labels in a file of their own stand in the same order as their rows.
        beside = (own for other, own in having.items() if len(other) == len(read.table))
        if (positions := having.get(read.table, next(beside, None))) is not None:
            known = positions >= 0
            yield read, positions[: len(trial.ids)], positions[known], labels[known]


def _is_same(values: Array, labels: Array) -> bool:
    varies = bool(np.any(labels != labels[0]))
    return varies and all(
        conversions.between(values[:end], labels[:end]) is not None for end in (200, None)
    )


def _is_ordered_alike(values: Array, labels: Array) -> bool:
    return conversions.is_strictly_monotone(values, labels)


def _is_binned(values: Array, labels: Array) -> bool:
    return conversions.binning(values, labels) is not None


def _is_mostly_same(values: Array, labels: Array) -> bool:
    """As after clipping the largest."""
    return bool(likeness.equal_cells(values, labels).mean() > 0.8)


def _is_feature(survey: Survey, trial: Trial, source: Table, number: int) -> bool:
    for answers in trial.answers[:1]:
        table = survey.rows.before_steps(answers.table)
        positions = positions_in(survey.rows.ids[source], survey.rows.ids[table])
        ours, our_rows, theirs, their_rows = likeness.in_both(table, source, positions)
        if len(our_rows):
            own = likeness.signature(theirs.column(number, their_rows))
            return own in likeness.signatures(ours, our_rows)
    return False


def _against(trial: Trial, rows: Array, is_whole: bool) -> Array:
    """An order of these rows' labels that makes the predictions as wrong as they can be.

    Whatever was chosen to suit the true labels is then likeliest to be chosen otherwise.
    """
    order = np.arange(len(rows))
    if len(rows) < 2:
        return order
    random, codes = np.random.default_rng(0), likeness.ranks(trial.scored_truth[rows])
    drawn = random.permutation(len(rows))
    if not is_whole and 2 * (1 - np.bincount(codes).max() / len(rows)) > _SHARE_SWAPPED:
        # The first of each class is among them, so that a rare one moves too.
        drawn = drawn[(random.random(len(drawn)) < _SHARE_SWAPPED) | is_first(codes[drawn])]
    leaning = trial.prediction if trial.scores is None else trial.scores[:, -1]
    assert leaning is not None
    drawn = drawn[np.lexsort((likeness.ranks(leaning[rows])[drawn], codes[drawn]))]
    if len(trial.classes) > 2:
        order[drawn] = np.roll(drawn, np.bincount(codes[drawn]).max())
    else:
        order[drawn] = drawn[::-1]
    return order


def _with_twins(source: Source) -> Array:
    """With another label, such a row could start or stop being one that `drop_duplicates` drops."""
    table = source.read.table
    others = [n for n in range(table.width) if n not in source.columns]
    is_id = [n for n in others[:1] if is_first(likeness.ranks(table.column(n))).all()]
    hashes = table.hashes_of([n for n in others if n not in is_id] or others) if others else None
    if hashes is None:
        return np.zeros(len(source.positions), bool)
    codes = likeness.ranks(hashes)
    return np.asarray((np.bincount(codes)[codes] > 1)[source.positions] & (source.positions >= 0))


def _before_first_of_a_class(source: Source, trial: Trial) -> Array:
    """Classes may be numbered in the order in which they appear."""
    if not len(trial.classes):
        return np.zeros(len(source.positions), bool)
    labels = source.read.table.column(source.columns[0])
    if not conversions.has_few_values(labels):
        return np.zeros(len(source.positions), bool)
    last = np.flatnonzero(is_first(likeness.ranks(labels)))[-1]
    return np.asarray((source.positions >= 0) & (source.positions <= last))
