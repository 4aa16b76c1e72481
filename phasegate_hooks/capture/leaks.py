"""The steps that led to some predictions, and whether each was fitted on the rows predicted."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import likeness
from phasegate_hooks.capture.likeness import positions_in, share
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.capture.scorings import Scoring
from phasegate_hooks.capture.trace import Call, Table
from phasegate_hooks.probe.cells import Array

# Equal rows can lie on both sides of a split by chance.
_BY_CHANCE = 0.05


class Step(NamedTuple):
    name: str
    role: str
    """`model`, `base`, `early-stopping`, `labels`, `resamples`, `features` or `categories`."""
    call: Call
    is_on_test: bool | None
    """None if its rows cannot be traced."""


class Leaks:
    def __init__(self, calls: Sequence[Call], rows: Rows) -> None:
        self._calls = calls
        self._rows = rows

    def steps(self, scoring: Scoring) -> Iterator[Step]:
        fit = scoring.fit
        train, test = self._rows.of(scoring.train), self._rows.of(scoring.scored)
        before_test = self._calls_before(scoring.scored.table)
        calls = {**self._calls_before(scoring.train.table), **before_test}
        consulted = [*self._consulted(scoring)]
        if any(self._chose_without_test(it, scoring, train, test) for it in consulted):
            # Another rating of the same columns was then only looked at, as for a plot.
            consulted = [it for it in consulted if it.kind != "fit_merits"]
        for call in {it.fit or it: it for it in (*calls, *consulted)}.values():
            origin = call.fit or call
            is_on_test = self._is_on_test(call.fit.rows if call.fit else None, scoring, train, test)
            if "resample" in call.kind:
                is_on_test = call in before_test or (call.kind != "resample" and is_on_test)
            yield from _as_steps(origin, origin.parts, is_on_test)
        for call, parts in scoring.fitted_apart:
            yield from _as_steps(call, parts, self._is_on_test(call.rows, scoring, train, test))
        for base in _bases(fit):
            role = "base" if base.labels else "features"
            yield Step(base.name, role, base, self._is_on_test(base.rows, scoring, train, test))
        yield from self._stacked(scoring)
        yield Step(fit.name, "model", fit, share(test, train) >= 0.5)
        for call in (fit, *(it for it in self._calls if _gave_its_rounds(it, fit))):
            for table in call.stops_on:
                is_on_test = share(test, self._rows.ids[table]) >= 0.5 if table else None
                yield Step(call.name, "early-stopping", call, is_on_test)

    def bases(self, scoring: Scoring) -> list[Call]:
        """The fits of the models that this one builds on."""
        return [*_bases(scoring.fit), *(step.call for step in self._stacked(scoring))]

    def _stacked(self, scoring: Scoring) -> Iterator[Step]:
        """The other models whose predictions are a column of the test rows."""
        ids, test = self._rows.ids, self._rows.of(scoring.scored)
        table = self._rows.origin(scoring.scored.table)
        for call in (it for it in self._calls if it.kind == "predict"):
            base, given = call.fit, call.rows
            if not (given and base and base.rows and base.labels) or base is scoring.fit:
                continue
            if call.at > self._rows.first_seen[table]:
                return
            positions = positions_in(ids[given], ids[table])
            own = np.flatnonzero((positions >= 0) & np.isin(ids[table], test))
            if not len(own):
                continue
            # A model of one feature ranks the rows as that feature does.
            new = likeness.telling(table, own) - likeness.telling(given, positions[own])
            outputs = (it for it in call.outputs.values() if len(it) == len(given))
            if any(new & likeness.telling(it, positions[own]) for it in outputs):
                yield Step(base.name, "base", base, share(ids[table][own], ids[base.rows]) >= 0.5)

    def _is_on_test(
        self, fitted_on: Table | None, scoring: Scoring, train: Array, test: Array
    ) -> bool | None:
        if not fitted_on:
            return None
        ids = self._rows.ids[fitted_on]
        if share(test[~np.isin(test, train)], ids) > _BY_CHANCE or share(test, ids) >= 0.5:
            return True
        if share(ids, train) > 1 - _BY_CHANCE:
            return False
        # It has other rows too. They are not the test rows if those would have been recognised.
        splits = (self._rows.ids[it.tables[0]] for it in self._rows.splits)
        if any(min(share(test, it), share(ids, it)) > 0.9 for it in splits):
            return False
        way = self._rows.way_to(scoring.scored.table)
        is_comparable = fitted_on.is_distinct and any(
            it.table.width == fitted_on.width for it in way
        )
        return False if is_comparable and share(train, ids) > 0.5 else None

    def _calls_before(self, table: Table) -> dict[Call, None]:
        """Those whose output went into the table."""
        found: dict[Call, None] = {}
        seen: set[Table] = set()
        pending = [table]
        while pending:
            table = pending.pop()
            found |= dict.fromkeys(link.call for link in self._rows.way_to(table) if link.call)
            if (origin := self._rows.origin(table)) in seen:
                continue
            seen.add(origin)
            for call in self._calls:
                is_earlier = call.at < self._rows.first_seen[origin]
                if is_earlier and call.made and call.rows and self._feeds(call, origin):
                    found[call] = None
                    pending.append(call.rows)
        return found

    def _feeds(self, call: Call, table: Table) -> bool:
        """Is there a sign that the call's output went into the table, through unseen code?"""
        made, given, ids = call.made, call.rows, self._rows.ids
        assert made
        assert given
        if made not in ids:
            return False
        if call.kind == "resample":
            # Its copies must be there too, and not just the rows that it drew them from.
            hashes = likeness.common_hashes(made, table)
            kept = np.isin(hashes[1], hashes[0]).sum() if hashes and share(*hashes) > 0.9 else 0
            return bool(kept >= 0.9 * len(made))
        if call.kind == "fit_resample" and share(ids[table], ids[made]) > 0:
            has_made_up = share(ids[table], np.setdiff1d(ids[made], ids[given])) > 0
            return has_made_up or np.array_equal(ids[table], ids[made])
        positions = positions_in(ids[made], ids[table])
        own = np.flatnonzero(positions >= 0)
        if not len(own):
            # Rows that cannot be placed may be its output, unless that went elsewhere.
            is_used = any(link.table is made for link in self._rows.links.values())
            is_used |= any(it.rows is made for it in self._calls)
            is_placed = any(
                self._rows.first_seen[it] < self._rows.first_seen[table]
                and np.isin(ids[table][:1], ids[it]).all()
                for it in ids
            )
            return not is_used and not is_placed and len(made) >= len(table)
        if not table.has_values or not made.has_values:
            return not table.has_values
        columns = likeness.telling(table, own)
        shared = columns & likeness.telling(made, positions[own])
        if len(made) == len(given) and made.width < given.width:
            # The columns that a selector kept are also in the table that it was only tried on.
            inputs = columns & likeness.telling(given, positions[own])
            return bool(shared) and not inputs > shared
        return bool(shared)

    def _consulted(self, scoring: Scoring) -> Iterator[Call]:
        """A selector, a model or a search whose choice was copied into the model by hand."""
        fit = scoring.fit
        widths = [scoring.train.table.width, self._rows.origin(scoring.train.table).width]
        for call in (it for it in self._calls if it.at < fit.at and it.fit and it.fit.rows):
            assert call.fit
            assert call.fit.rows
            is_asked = call.kind == "get_support" and max(widths) < call.fit.rows.width
            tables = (scoring.train.table, scoring.scored.table) if call.merits else ()
            if is_asked or any(self._has_best_columns(it, call) for it in tables):
                yield call
            elif call.kind == "fit" and call.best and call.name == fit.name:
                yield from [call] if call.best.items() <= fit.settings.items() else []

    def _chose_without_test(self, call: Call, scoring: Scoring, train: Array, test: Array) -> bool:
        """Every linear model has weights, so only a rating that was asked for counts."""
        assert call.fit
        rating = call if call.merits else call.fit
        if call.kind == "fit" or not rating.merits:
            return False
        is_on_test = self._is_on_test(call.fit.rows, scoring, train, test)
        return is_on_test is False and self._has_best_columns(scoring.train.table, rating)

    def _has_best_columns(self, table: Table, selector: Call) -> bool:
        """Are the table's columns just those that the selector rated highest?"""
        assert selector.fit
        table, given, ids = self._rows.origin(table), selector.fit.rows, self._rows.ids
        assert given
        assert selector.merits
        positions = positions_in(ids[given], ids[table])
        own = np.flatnonzero(positions >= 0)
        is_narrower = table.width < given.width == len(selector.merits)
        if not is_narrower or not len(own) or not given.has_values:
            return False
        kept = {*likeness.signatures(table, own)}
        offered = likeness.signatures(given, positions[own])
        merits = np.nan_to_num(selector.merits.column(), nan=-np.inf).tolist()
        # Rare categories look alike in a sample, so the best of such columns stands for them.
        best = dict(sorted(zip(offered, merits, strict=True), key=lambda it: it[1]))
        left = [merit for signature, merit in best.items() if signature not in kept]
        return bool(left and kept and kept <= {*best} and min(best[it] for it in kept) > max(left))


def _as_steps(
    call: Call, parts: Sequence[tuple[str, str]], is_on_test: bool | None
) -> Iterator[Step]:
    for name, role in parts:
        is_blind = role == "labels" and call.fit and not call.labels
        yield Step(name, "features" if is_blind else role, call, is_on_test)


def _bases(fit: Call) -> list[Call]:
    """With those that they build on in turn."""
    found = [*fit.bases]
    for base in found:
        found += [it for it in base.bases if it not in found]
    return found


def _gave_its_rounds(earlier: Call, fit: Call) -> bool:
    """Was the round at which it stopped copied into the model by hand?"""
    if earlier.best_round is None or earlier.at >= fit.at or earlier.name != fit.name:
        return False
    # Some libraries count rounds from 0.
    copied = str(earlier.best_round), str(earlier.best_round + 1)
    return any(
        fit.settings.get(it) in copied and fit.settings[it] != earlier.settings.get(it)
        for it in ("n_estimators", "iterations")
    )
