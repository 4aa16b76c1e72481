"""The features by which rows are compared: all but those that would hide every leak."""

import difflib
import re
from collections.abc import Iterator
from itertools import combinations

from phasegate_hooks.contract.builtins import ML_FILE
from phasegate_hooks.ml import kinds
from phasegate_hooks.ml.report import Finding, Report, quoted
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.tables.table import Table

_ENOUGH_ROWS = 10
"""In fewer, a feature may be missing throughout by chance."""
_ROW_NAME = re.compile(r"(row[ _.]?)?(id|idx|index)|row[ _.]?(names?|num(ber)?)?|level_0|\.\.\.1")

Constants = dict[str, int | None]
"""The features that have one value throughout a split, and its hash."""


def comparable(report: Report, splits: Splits) -> list[str]:
    features = _shared(report, splits)
    _refuse_misspelt(splits, features)
    for why, names in _telltales(splits, features):
        if names := [name for name in names if name in features]:
            report.note(f"{why}, so not compared: {splits['train'].spelt(names)}")
            features = [name for name in features if name not in names]
    if (naming := _row_names(splits, features)) and naming != features:
        report.note(f"Only names the rows, so not compared: {splits['train'].spelt(naming)}")
        features = [name for name in features if name not in naming]
    untyped = splits.role("group"), splits.role("text")
    for name in filter(None, [*features, splits.role("time")]):
        for pair in combinations(splits.tables.values(), 2):
            if name not in untyped and kinds.are_disjoint(name, *pair):
                raise kinds.mismatch(name, *pair)
    if not features:
        report.note("There is no feature column, so rows are not compared")
    return features


def _shared(report: Report, splits: Splits) -> list[str]:
    train, *_ = tables = list(splits.tables.values())
    shared = [name for name in splits.features(train) if all(name in it.names for it in tables)]
    for table in tables:
        if (features := splits.features(table)) and not shared:
            cause = f"the splits have no feature in common, though {table.shown} has some"
            raise Finding(cause, "give the columns the same names in every split")
        if only := [name for name in features if name not in shared]:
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


def _row_names(splits: Splits, names: list[str]) -> list[str]:
    """An index that was saved under a name, or an id that ml.yml does not mention."""

    def is_unique(table: Table, name: str) -> bool:
        head = table.extract(lambda cells: {"x": cells.identifier(name)}, only_head=True)
        return bool(head.one("count(DISTINCT x) = count(*)")[0])

    named = filter(_ROW_NAME.fullmatch, names)
    return [name for name in named if all(is_unique(it, name) for it in splits.tables.values())]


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
    if not names:
        return {}
    keys = table.extract(
        lambda cells: {f"k{n}": splits.key(cells, name) for n, name in enumerate(names)}, only_head
    )
    found = keys.one(", ".join(f"[min(k{n}), max(k{n}), count(k{n})]" for n in range(len(names))))
    (size,) = keys.one("count(*)")
    ranges = zip(names, found, strict=True)
    return {name: low for name, (low, high, count) in ranges if low == high and count in (0, size)}
