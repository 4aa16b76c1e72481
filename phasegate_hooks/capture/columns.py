"""The captured columns: those that were split, and the other columns of their source."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import conversions, events, likeness
from phasegate_hooks.capture.events import Table
from phasegate_hooks.capture.judgement import refuse
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.probe import screening
from phasegate_hooks.probe.adapters.named_rows import FILE, TOKENS
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in
from phasegate_hooks.probe.tables import HEAD

Columns = dict[str, Array]
DIGEST = "row_digest"
_MOST_OF_SOURCE = 200
_SPACES_IN_PROSE = 5


class Features(NamedTuple):
    columns: Columns
    source: Columns
    """The source's other columns."""
    made: Columns
    """Columns as the model received them, with values for its training rows alone."""
    received: list[str]
    """Those of `columns` that the model is known to have got."""
    unused: list[str]
    """Those that it is known not to have got."""
    label_name: str | None
    unseen: str | None
    """Why what the model received cannot be looked at."""


class Gathering:
    """Some rows, each from the first of several tables that has it."""

    def __init__(self, survey: Survey, tables: Sequence[Table], ids: Array) -> None:
        self.tables, self._length = tables, len(ids)
        self._taken: list[tuple[Table, Array, Array]] = []
        self.is_lacking = np.ones(len(ids), bool)
        for table in tables:
            positions = positions_in(survey.rows.ids[table], ids)
            if len(own := np.flatnonzero(self.is_lacking & (positions >= 0))):
                self._taken.append((table, own, positions[own]))
                self.is_lacking[own] = False

    def column(self, number: int) -> Array:
        return self.joined(table.column(number, at) for table, _, at in self._taken)

    def named(self, name: str) -> Array:
        taken = self._taken
        return self.joined(t.column((t.names or []).index(name), at) for t, _, at in taken)

    def hashes(self) -> Array | None:
        found = [None if (own := t.hashes) is None else own[at] for t, _, at in self._taken]
        return None if any(own is None for own in found) else self.joined(found)  # type: ignore[arg-type]

    def index(self) -> Array | None:
        found = [t.index[at] for t, _, at in self._taken if t.index is not None]
        is_whole = len(found) == len(self._taken) and len({own.dtype.kind for own in found}) == 1
        return self.joined(found) if is_whole and not self.is_lacking.any() else None

    def positions(self) -> Array | None:
        """If all rows are from one table."""
        return self._taken[0][2] if len(self._taken) == 1 and not self.is_lacking.any() else None

    def joined(self, pieces: Iterable[Array]) -> Array:
        arrays = [*pieces]
        if len(arrays) == 1 and not self.is_lacking.any():
            return arrays[0]
        if len({likeness.is_numeric(values) for values in arrays}) > 1:
            arrays = [np.where(likeness.is_missing(v), None, v.astype(str)) for v in arrays]  # type: ignore[call-overload]
        values = np.concatenate(arrays)
        if self.is_lacking.any():
            kind = float if likeness.is_numeric(values) else values.dtype
            found = np.full(self._length, None).astype(kind)
        else:
            found = np.empty(self._length, values.dtype)
        found[np.concatenate([own for _, own, _ in self._taken])] = values
        return found


def features(survey: Survey, trials: Sequence[Trial], ids: Array, labels: Array) -> Features:
    """For these rows, of which the first trial's model tells what was received."""
    home = _home(survey, trials, ids, labels)
    predicted = survey.rows.mask(np.concatenate([trial.ids for trial in trials]))[ids]
    if not (columns := _columns_of(home)) or home.is_lacking[predicted].any():
        refuse(CaptureWhy.FEATURES_UNKNOWN(model=trials[0].name))
    judged = trials[0]
    matched, made, unseen = _Received(survey, judged, columns, ids, labels).compare()
    like_labels = [
        name for name in columns if name not in matched and _is_label(columns[name], labels)
    ]
    label_name = judged.label_name if judged.label_name in like_labels else None
    label_name = label_name or next(iter(like_labels), None)
    columns.pop(label_name or "", None)
    label_name = label_name or judged.label_name
    # A column that was made later is tried as it is. The texts that it may come from count too.
    texts = [name for name, values in columns.items() if made and _is_prose(values)]
    is_known = bool(matched) and not unseen
    unused = [
        name
        for name in columns
        if name not in (*matched, *texts) and (is_known or name in like_labels)
    ]
    is_sure = judged.predictor and judged.predictor.model.dropped is not None
    source = _of_source(survey, ids, [*columns, label_name or "target"])
    taken = [*columns, *source, label_name or "target"]
    made = {_name_of_made(name, taken): values for name, values in made.items()}
    received = [name for name in columns if name in matched and is_sure]
    if DIGEST in columns:
        received, unused = [DIGEST], []
    return Features(columns, source, made, received, unused, label_name, unseen)


def free_name(wanted: str, taken: Iterable[str]) -> str:
    """DuckDB takes names that differ only in case for one."""
    folded = {name.casefold() for name in taken}
    names = (f"{wanted.strip() or 'x'}{f'_{n}' if n > 1 else ''}" for n in count(1))
    return next(name for name in names if name.casefold() not in folded)


def own_tables(survey: Survey, trials: Sequence[Trial]) -> list[Table]:
    """Those that the models were given, as the script made them."""
    given = [own.table for trial in trials for own in trial.answers if not own.is_known_by_labels]
    for predictor in (own.predictor for trial in trials for own in trial.answers[:1]):
        given += filter(None, (batch.rows for batch in survey.fits.batches(predictor.fit)))
    return [*dict.fromkeys(map(survey.rows.before_steps, given))]


def split_tables(survey: Survey, ids: Array, labels: Array) -> Iterator[tuple[events.Split, Table]]:
    """The tables of features that were split, and have all these rows. The latest come first."""
    seen: set[Table] = set()
    for split in reversed(survey.rows.divided):
        for table in (table for table in split.tables if table not in seen):
            seen.add(table)
            if (
                len(table) < len(ids)
                or (positions := positions_in(survey.rows.ids[table], ids)).min() < 0
            ):
                continue
            # People also split the labels alone, or row numbers.
            values = table.column(0, positions) if table.width == 1 and table.has_values else None
            if values is None or (values.dtype == object and not _is_label(values, labels)):
                yield split, table


def _home(survey: Survey, trials: Sequence[Trial], ids: Array, labels: Array) -> Gathering:
    rows, own = survey.rows, own_tables(survey, trials)
    above = [link.table for table in own[:1] for link in rows.way_to(table)]
    given = [answers.table for answers in trials[0].answers[:1]]
    on_way = {*given, *(link.table for table in given for link in rows.way_to(table))}
    split = [table for _, table in split_tables(survey, ids, labels) if table in on_way or not own]
    sources = [origin.table for origin in rows.origins_of(ids)]
    # Rows that were made up before the split are in no earlier table.
    resampled = [link.event.made for link in rows.way_to(given[0]) if link.event] if given else []
    options: list[Sequence[Table]] = [*_originals(survey, own, ids, labels)]
    options += [*([rows.before_steps(table)] for table in split), own]
    options += [[table] for table in (*split, *resampled) if table]
    options += [*([table] for table in above if table.width > 1), sources]
    best = Gathering(survey, own[:1], ids[:0])
    for tables in options:
        if len({(table.width, *(table.names or ())) for table in tables}) != 1:
            continue
        found = Gathering(survey, tables, ids)
        # A sparse matrix has only hashes, and those of a table that gave way to others are gone.
        if _has_values(found) or found.hashes() is not None:
            if not found.is_lacking.any():
                return found
            is_better = not len(best.is_lacking) or found.is_lacking.sum() < best.is_lacking.sum()
            best = found if is_better else best
    if not len(best.is_lacking):
        refuse(CaptureWhy.FEATURES_UNKNOWN(model=trials[0].name))
    return best


def _originals(
    survey: Survey, own: Sequence[Table], ids: Array, labels: Array
) -> Iterator[Sequence[Table]]:
    """Files say more than a table of their names, and texts more than their tokens."""
    names = own[0].names if own else None
    if names == [FILE]:
        yield own
    for _, table in split_tables(survey, ids, labels) if names == [TOKENS] else ():
        if table.width == 1 and table.has_values and _is_prose(table.column()):
            yield [table]


def _has_values(gathering: Gathering) -> bool:
    return all(table.has_values for table in gathering.tables)


def _columns_of(home: Gathering) -> Columns:
    if not _has_values(home):
        hashes = home.hashes()
        if hashes is None:
            return {}
        return {
            DIGEST: np.array(
                [f"{int(own):016x}" if own == own else None for own in hashes.tolist()], object
            )
        }
    first, columns = home.tables[0], Columns()
    for number, name in enumerate(first.names or [f"x{n}" for n in range(first.width)]):
        columns[free_name(name, columns)] = home.column(number)
    return columns


def _of_source(survey: Survey, ids: Array, taken: Sequence[str]) -> Columns:
    origins = survey.rows.origins_of(ids)
    tables = [o.table for o in origins if isinstance(o.event, events.Read) and o.table.has_values]
    if not tables or not all(table.names for table in tables):
        return {}
    gathering, known = Gathering(survey, tables, ids), {name.strip().casefold() for name in taken}
    found = {}
    for name in (tables[0].names or ())[:_MOST_OF_SOURCE]:
        folded = name.strip().casefold()
        if folded and folded not in known and all(name in (t.names or ()) for t in tables):
            known.add(folded)
            found[name.strip()] = gathering.named(name)
    return found


def _name_of_made(name: str, taken: list[str]) -> str:
    is_taken = name.casefold() in {other.casefold() for other in taken}
    taken.append(free_name(f"{name} as received" if is_taken else name, taken))
    return taken[-1]


class _Received:
    """Compares what the model received with the columns that are captured."""

    def __init__(
        self, survey: Survey, trial: Trial, columns: Columns, ids: Array, labels: Array
    ) -> None:
        self._survey, self._trial, self._ids, self._labels = survey, trial, ids, labels
        self._columns = {name: values for name, values in columns.items() if name != DIGEST}

    def compare(self) -> tuple[set[str], Columns, str | None]:
        """The columns that it got, those that were made later, and why not all could be seen."""
        predictor, rows = self._trial.predictor, self._survey.rows
        if not predictor or not predictor.fit.rows:
            return set(), {}, None
        fit, table = predictor.fit, rows.before_steps(predictor.fit.rows)
        matched: set[str] = set()
        made: Columns = {}
        if table.has_values:
            matched, made = self._of(table, rows.ids[table], self._dropped(fit.rows))
        if fit.suspects and fit.suspects.has_values and fit.rows:
            made |= self._of(fit.suspects, rows.ids[fit.rows], ())[1]
        elif not table.has_values:
            return matched, made, "the values that the model received were too many to keep"
        return matched, made, None

    def _dropped(self, table: Table | None) -> Sequence[str | int]:
        """What the first step throws away, whether that lies in the model or was applied before."""
        assert self._trial.predictor
        assert table
        steps = [link.event for link in self._survey.rows.way_to(table)]
        models = [step.model for step in steps if isinstance(step, events.Transformed)]
        return (models[-1] if models else self._trial.predictor.model).dropped or ()

    def _of(
        self, table: Table, ids: Array, dropped: Sequence[str | int]
    ) -> tuple[set[str], Columns]:
        positions = positions_in(ids, self._ids)
        having = np.flatnonzero(positions >= 0)
        sample = having[:: 1 + len(having) // HEAD]
        heads = {name: values[sample] for name, values in self._columns.items()}
        signatures: dict[bytes, list[str]] = {}
        for name, values in heads.items():
            signatures.setdefault(likeness.signature(values), []).append(name)
        matched: set[str] = set()
        others: Columns = {}
        for number, name in enumerate(table.names or [f"x{n}" for n in range(table.width)]):
            if number in dropped or name in dropped or not len(having):
                continue
            own = table.column(number, positions[sample])
            # `get_dummies` puts a column's name before each of its values.
            named = [other for other in heads if name == other or name.startswith(f"{other}_")]
            named = named if table.names or len(heads) == table.width else []
            same = [other for other in named if _follows_from(heads[other], own)]
            same = same or signatures.get(likeness.signature(own), [])
            matched.update(same or (other for other in named if table.names))
            if not same:
                values = table.column(number, np.maximum(positions, 0))
                others[name] = np.where(positions >= 0, values, _nothing(values))
        return matched, self._most_tied(others, having)

    def _most_tied(self, columns: Columns, having: Array) -> Columns:
        numeric = [name for name, values in columns.items() if likeness.is_numeric(values)]
        if len(numeric) <= screening.MOST:
            return columns
        sample = having[:: 1 + len(having) * len(numeric) // 2_000_000]
        matrix = np.column_stack([columns[name][sample] for name in numeric])
        ranked = np.argsort(-screening.ties(matrix, self._labels[sample]), kind="stable")
        weak = {numeric[number] for number in ranked[screening.MOST :]}
        return {name: values for name, values in columns.items() if name not in weak}


def _nothing(values: Array) -> Array:
    return np.array(None).astype(float if likeness.is_numeric(values) else values.dtype)


def _follows_from(column: Array, values: Array) -> bool:
    """As after filling its gaps, clipping it, or encoding it. Then it gives no more away."""
    known = ~likeness.is_missing(column)
    if not known.any():
        return True
    before, after = likeness.ranks(column[known]), likeness.ranks(values[known])
    if conversions.has_few_values(before) or column.dtype == object:
        return len(np.unique(before * (after.max() + 1) + after)) == before.max() + 1 and (
            conversions.has_few_values(before) or likeness.renames(before, after)
        )
    return likeness.keeps_order(before, after) or likeness.keeps_order(before, -after)


def _is_prose(values: Array) -> bool:
    head = values[:HEAD].tolist() if values.dtype == object else [""]
    return bool(np.median([str(text).count(" ") for text in head]) >= _SPACES_IN_PROSE)


def _is_label(values: Array, labels: Array) -> bool:
    """Also under other names, or on another scale."""
    sample = np.linspace(0, len(labels) - 1, min(len(labels), 2000)).astype(int)
    ours, theirs = likeness.ranks(values[sample]), likeness.ranks(labels[sample])
    is_renamed = conversions.has_few_values(ours) and likeness.renames(ours, theirs)
    return bool(np.array_equal(ours, theirs) or is_renamed)
