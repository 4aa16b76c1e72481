"""The features by which rows are compared: all but those that would hide every leak."""

import difflib
import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml import column_hints, kinds, marks
from phasegate_hooks.ml.leaks import images
from phasegate_hooks.ml.leaks.near_copies import Space
from phasegate_hooks.ml.report import Finding, Report, quoted
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.tables.forms import NUMBER, Form
from phasegate_hooks.ml.tables.table import Table

_ENOUGH_ROWS = 10
"""In fewer, a feature may be missing throughout by chance."""
_FEW_FEATURES = 3
_MASK = re.compile("mask|annot|label|seg")

Constants = dict[str, int | None]
"""The features that have one value throughout a split, and its hash."""


class Comparable(NamedTuple):
    """The columns by which rows are compared."""

    ids: list[str]
    features: list[str]
    row_names: list[str]
    """Ids that nobody declared. Rows are compared without them, but a row with its id is a copy."""
    texts: list[str]
    content: str | None
    """The feature that holds a file for each row."""
    details: list[str]
    """The other columns of a captured source, which help to tell a copy."""


def comparable(report: Report, splits: Splits) -> Comparable:
    train, features, naming = splits["train"], _shared(report, splits), []
    details, ids_of_source = _details(splits) if marks.knows_source(train) else ([], [])
    if train.content in features:
        # A copy of a file is one, whatever else its row says.
        features, details = [str(train.content)], []
    else:
        _refuse_misspelt(splits, features)
        are_numbers = not any(train.form(name) & Form.TEXT for name in features)
        others = [
            name for name in splits.unreceived() if name not in marks.columns(train, "source")
        ]
        if len(features) < _FEW_FEATURES and are_numbers and others:
            report.note("The model got too few features to tell rows apart, so all are compared")
            features += others
        for why, names in _telltales(splits, features):
            if names := [name for name in names if name in features]:
                report.note(f"{why}, so not compared: {train.spelt(names)}")
                features = [name for name in features if name not in names]
        _refuse_file_names(splits, features or splits.roles("id"))
        if (found := _row_names(splits, features)) and found != features:
            report.note(f"Only names the rows, so not compared: {train.spelt(found)}")
            features = [name for name in features if name not in found]
            naming = [name for name in found if not _starts_again(splits, name)]
        if found := _stamps(splits, features):
            report.note(
                f"Never repeats, and could hide a copy, so not compared: {train.spelt(found)}"
            )
            features = [name for name in features if name not in found]
    _refuse_mismatches(splits, features)
    if not features:
        report.note("There is no feature column, so rows are not compared")
    # A matrix that has only a digest was most likely made from the source's text, if it has any.
    inputs = details if features == [marks.digest(train)] else features
    if not (texts := splits.roles("text")) and (
        texts := [name for name in inputs if column_hints.is_prose(train, name)]
    ):
        how = " as one text" if texts[1:] else ""
        report.note(f"Is prose, so compared for near-duplicates{how}: {train.spelt(texts)}")
    content = _content(report, train, [name for name in features if name not in texts])
    details = [name for name in details if features and name not in features]
    naming = naming or (ids_of_source[:1] if features else [])
    return Comparable(_ids(report, splits, features), features, naming, texts, content, details)


def _details(splits: Splits) -> tuple[list[str], list[str]]:
    """Of the columns that the model went without, those that describe a row and that name it."""
    train, names = splits["train"], splits.unreceived()
    telltales = {name for _, found in _telltales(splits, names) for name in found}
    names = [name for name in names if name not in telltales]
    numeric = [name for name in names if train.form(name) == Form.PLAIN]
    counters = column_hints.counters(
        train, numeric, sum(table.size for table in splits.tables.values())
    )
    ids = [
        name
        for name in names
        if name in counters
        or column_hints.is_named_as_id(train, name)
        or column_hints.holds_codes(train, name)
    ]
    unique = [
        name
        for name in ids
        if all(column_hints.never_repeats(table, name) for table in splits.tables.values())
        and not _starts_again(splits, name)
    ]
    return [name for name in names if name not in ids], unique


def _content(report: Report, train: Table, features: list[str]) -> str | None:
    if train.content in features:
        return train.content
    found = [name for name in features if images.holds_files(train, name)]
    # Masks do look alike.
    content = min(found, key=lambda name: bool(_MASK.search(name)), default=None)
    if content and found[1:]:
        report.note(f"Of the columns of files, only {train.spelt([content])} is compared by itself")
    return content


def _refuse_mismatches(splits: Splits, features: list[str]) -> None:
    untyped = splits.untyped()
    for name in filter(None, [*features, splits.role("time")]):
        for pair in combinations(splits.tables.values(), 2):
            if name in untyped:
                continue
            if kinds.are_disjoint(name, *pair):
                raise kinds.mismatch(name, *pair)
            kinds.refuse_decorated(name, *pair)
            kinds.refuse_decorated(name, *pair[::-1])


def _ids(report: Report, splits: Splits, features: list[str]) -> list[str]:
    """No columns, if the ids name a row only within its split."""
    ids = splits.roles("id")
    # cat/1.png may well be in both.
    if any(it.paths for it in splits.tables.values()) or ids == splits.roles("file"):
        return []
    if features and len(ids) == 1 and _starts_again(splits, ids[0]):
        spelt = splits["train"].spelt(ids)
        report.note(f"Numbers the rows of each split, so not compared: {spelt}")
        return []
    return ids


def _starts_again(splits: Splits, name: str) -> bool:
    # The last split is the smallest, and settles most cases.
    tables = [*splits.tables.values()][::-1]
    return len(tables) > 1 and all(_counts_rows(table, name) for table in tables)


def _counts_rows(table: Table, name: str) -> bool:
    """From 0 or 1, though a few rows may have been dropped since."""
    if table.form(name) != Form.PLAIN:
        return False
    for only_head in (True, False):
        numbers = table.extract(lambda cells: {"x": cells.number(name)}, only_head)
        low, high, is_whole = numbers.one("min(x), max(x), bool_and(x = round(x))")
        if not is_whole or low < 0 or high > 1.1 * table.size:
            return False
    return bool(low <= 1 + table.size / 100)


def _shared(report: Report, splits: Splits) -> list[str]:
    train, *_ = tables = list(splits.tables.values())
    shared = [name for name in splits.features(train) if all(name in it.names for it in tables)]
    is_shared = {*shared}
    for table in tables:
        if (features := splits.features(table)) and not shared:
            cause = f"the splits have no feature in common, though {table.shown} has some"
            raise Finding(cause, "give the columns the same names in every split")
        if only := [name for name in features if name not in is_shared]:
            report.note(f"Not in every split, so not compared: {table.spelt(only)}")
    return shared


def _refuse_misspelt(splits: Splits, features: list[str]) -> None:
    """A column that has gone may stay under `ignore`, but a typo leaves its column in."""
    parts = [part for table in splits.tables.values() for part in table.parts]
    for name in splits.ignored:
        is_absent = not any(name in part.by_name for part in parts)
        if is_absent and (close := difflib.get_close_matches(name, features, n=1, cutoff=0.8)):
            fix = f"did you mean {splits['train'].spelt(close)}? If not, remove it from {ML_FILE}"
            raise Finding(f"no split has the column {quoted(name)} (columns.ignore)", fix)


def _refuse_file_names(splits: Splits, names: list[str]) -> None:
    """Two names may stand for equal files, so comparing the names would prove nothing."""
    train = splits["train"]
    for name in names:
        if not train.files and column_hints.holds_file_names(train, name):
            fix = (
                f"in {ML_FILE}, name it under columns.file, and give each split its folder, as in "
            )
            fix += "{path: train.csv, files: images}. Or list it under columns.ignore"
            raise Finding(
                f"{train.spelt([name])} holds names of files, which were not compared", fix
            )


def _row_names(splits: Splits, names: list[str]) -> list[str]:
    """An index that was saved under a name, or an id that ml.yml does not mention."""
    train, *_ = tables = splits.tables.values()
    total = sum(table.size for table in tables)
    # Values alone are a weak sign, and count only where enough is left to tell rows apart.
    goes_by_values = len(names) > _FEW_FEATURES and train.size >= _ENOUGH_ROWS
    numeric = [name for name in names if goes_by_values and train.form(name) == Form.PLAIN]
    likely = column_hints.counters(train, numeric, total)
    likely += [name for name in names if goes_by_values and column_hints.holds_codes(train, name)]
    roles = {splits.role("time"), *splits.untyped()}
    return [
        name
        for name in names
        if name not in roles
        and (name in likely or column_hints.is_named_as_id(train, name))
        and all(column_hints.never_repeats(table, name) for table in tables)
    ]


def _stamps(splits: Splits, names: list[str]) -> list[str]:
    """Dates and short texts that never repeat, where the numbers alone tell all rows apart."""
    train, tables = splits["train"], splits.tables.values()
    roles = {splits.role("time"), *splits.roles("text"), *splits.untyped()}
    names = [name for name in names if name not in roles]
    numeric = [name for name in names if train.form(name) & NUMBER]
    if len(numeric) < _FEW_FEATURES:
        return []
    found = [
        name
        for name in names
        if not train.form(name) & NUMBER
        and all(column_hints.never_repeats(table, name) for table in tables)
        and not column_hints.is_prose(train, name)
        and not column_hints.is_nested(train, name)
        and not images.holds_files(train, name)
    ]
    if not found:
        return []
    space = Space.of(train, numeric)
    return found if space.is_continuous and not space.is_on_grid else []


def _telltales(splits: Splits, names: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Features that tell which split a row is in."""
    tables = list(splits.tables.values())
    # The first rows rule out nearly all.
    for only_head in (True, False):
        found = [_constants(splits, table, names, only_head) for table in tables]
        differing = [name for name in names if len({it.get(name, "many") for it in found}) > 1]
        markers = [name for name in differing if all(name in it for it in found)]
        empty = {
            table: [name for name in differing if constants.get(name, "many") is None]
            for table, constants in zip(tables, found, strict=True)
            if table.size >= _ENOUGH_ROWS
        }
        names = sorted({*markers}.union(*empty.values()))
    yield "Constant in each split", markers
    yield from ((f"Empty in {table.shown}", them) for table, them in empty.items())


def _constants(splits: Splits, table: Table, names: list[str], only_head: bool) -> Constants:
    is_constant = "min(x) IS NOT DISTINCT FROM max(x) AND count(x) IN (0, count(*))"
    found = table.by_column(names, splits.key, f"min(x), {is_constant}", only_head)
    return {name: key for name, (key, is_one) in zip(names, found, strict=False) if is_one}
