"""Some rows of a table: those with certain values, those that a file lists, and the folds."""

import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.contract.keys import as_list
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.formats import folder, opening
from phasegate_hooks.ml.formats.csv_header import NoHeader
from phasegate_hooks.ml.labels import MOST_CLASSES, Classes, class_name
from phasegate_hooks.ml.report import Finding, quoted, rows
from phasegate_hooks.ml.tables.part import Expected, folded
from phasegate_hooks.ml.tables.table import NoRows, Table


def where(table: Table, wanted: Mapping[str, Any], key: str) -> NDArray[Any]:
    """Each value must occur, since a misspelt one would drop its rows in silence."""
    mask = np.ones(table.size, bool)
    for column, values in wanted.items():
        name = table.column(column, f"{key}.where")
        classes = Classes.of(table, name)
        codes, known = _codes(table, name, classes), len(classes)
        for value in as_list(values):
            if classes.code(str(value)) >= known:
                cause = f"no row of {table.shown} has {quoted(str(value))} in {quoted(column)}"
                raise Finding(cause, f"in {ML_FILE}, spell {key}.where as the table does")
        chosen = [classes.code(str(value)) for value in as_list(values)]
        if (others := table.marked(np.isin(codes, _respellings(classes, chosen)))).rows:
            cause = f"{quoted(column)} spells a value of {key}.where in another way, "
            fix = f"spell it in one way, or list each spelling under {key}.where in {ML_FILE}"
            raise Finding(f"{cause}in {rows(others.rows)} of {table.shown}", fix, others.where)
        mask &= np.isin(codes, chosen)
    if not mask.any():
        cause = f"no row of {table.shown} has all the values of {key}.where"
        raise Finding(cause, f"correct them in {ML_FILE}")
    return mask


def _respellings(classes: Classes, chosen: list[int]) -> list[int]:
    """Such as Test for test. A single letter in another case is likelier to be another code."""

    def plain(name: str) -> str:
        visible = (char for char in name if unicodedata.category(char) != "Cf")
        return folded("".join(visible).strip("'\""))

    wanted = {plain(name) for name, code in classes.codes.items() if code in chosen and name[1:]}
    found = (code for name, code in classes.codes.items() if plain(name) in wanted)
    return [code for code in found if code not in chosen]


def listed(table: Table, path: str, ids: Sequence[str]) -> tuple[NDArray[Any], bool]:
    """The rows whose ids a file lists, and whether it lists them in the table's order."""
    listing = _listing(table, path, ids)
    ours, theirs = (it.extract(lambda cells: {"id": cells.row_id(ids)}) for it in (table, listing))
    if (absent := theirs.where(f"NOT coalesce(id IN (FROM {ours.name}), false)")).rows:
        cause = f"{path} lists an id that {table.shown} lacks, in {rows(absent.rows)}"
        raise Finding(
            cause, "spell the ids as the table does, or make the list again", absent.where
        )
    mask = ours.mask(f"id IN (FROM {theirs.name})")
    return mask, np.array_equal(ours.array("hash(id)")[mask], theirs.array("hash(id)"))


def folds(table: Table, name: str) -> NDArray[Any]:
    """Each row's fold, numbered from 0. A row with an empty fold, or -1, is never held out."""
    classes = Classes(class_name)
    classes.code("-1")
    found: NDArray[Any] = np.maximum(_codes(table, name, classes, is_label=False) - 1, -1)
    if found.max() < (0 if found.min() < 0 else 1):
        cause = f"{table.spelt([name])} of {table.shown} has fewer than two folds"
        raise Finding(cause, "give each row the number of the fold that holds it out")
    return found.astype(np.min_scalar_type(-len(classes)))


def _codes(table: Table, name: str, classes: Classes, *, is_label: bool = True) -> NDArray[Any]:
    found = table.extract(lambda cells: {"x": cells.label(name) if is_label else cells.text(name)})
    if (codes := classes.encode(found, "x")) is None:
        cause = f"{table.spelt([name])} of {table.shown} has over {MOST_CLASSES:,} values"
        raise Finding(
            cause, "name a column that tells the splits apart, or list the rows under ids"
        )
    return codes


def _listing(table: Table, path: str, ids: Sequence[str]) -> Table:
    def read(header: Sequence[str] | None) -> Table:
        expected = Expected.of(ids, header)
        return opening.table(table.engine, path, expected, folder.Names())

    # A list of one id looks like a header without rows.
    with suppress(NoHeader, NoRows):
        if all(map((listing := read(None)).has, ids)):
            return listing
        if listing.parts[0].has_header and len(listing.names) > len(ids):
            listing.column(next(it for it in ids if not listing.has(it)), "columns.id")
    listing = read(ids)
    for name in ids:
        listing.column(name, "columns.id")
    return listing
