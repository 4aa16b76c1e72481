"""Digests by which a test set, or predictions for it, are known in any order and format."""

import hashlib
from collections.abc import Sequence

from phasegate_hooks.contract.measurements import Sighting
from phasegate_hooks.ml.layouts import items
from phasegate_hooks.ml.predictions import is_expected
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.engine import literal
from phasegate_hooks.ml.tables.forms import NUMBER
from phasegate_hooks.ml.tables.table import Table


def sighting(splits: Splits, predictions: Table | None = None) -> Sighting:
    """Features are no part of a test set's identity, so that engineering them is free."""
    test = splits["test"]
    ids = splits.roles("id", test)
    if not splits.target:
        return _of_items(test, ids, predictions)
    test_set = digest(test, ids, [splits.target])
    if not predictions:
        return Sighting(test_set)
    own = ids if all(map(predictions.has, ids)) else []
    return Sighting(
        test_set, digest(predictions, own, sorted(filter(is_expected, predictions.names)))
    )


def _of_items(test: Table, ids: Sequence[str], scores: Table | None) -> Sighting:
    """An item of an evaluation is its input and its expected answer, wherever those are known."""
    if items.is_log(test):
        test_set = digest(test, ["input"], ["target"])
    else:
        is_own = scores is not None and scores.parts[0].file == test.parts[0].file
        ids = ids or [it for it in ["id"] if test.has(it)]
        test_set = digest(test, ids, [] if is_own else sorted(test.names))
    if not scores:
        return Sighting(test_set)
    given = sorted(name for name in scores.names if scores.form(name) & NUMBER)
    return Sighting(test_set, digest(scores, ["id"] if scores.has("id") else [], given))


def digest(table: Table, ids: Sequence[str], names: Sequence[str]) -> str:
    """Without ids, the order counts. By MD5, since DuckDB's own hash may change with a release."""

    def row(cells: Cells) -> dict[str, str]:
        # As float32, which is all that some formats keep.
        values = (
            f"coalesce(try_cast({cells.number(it)} AS FLOAT)::VARCHAR, {cells.text(it)}, '')"
            for it in names
        )
        said = f"concat_ws(chr(31), {', '.join([literal(''), *values])})"
        if not ids:
            return {"said": said}
        # Hashed at once, since the texts of millions of rows would fill the memory.
        return {"hashed": f"md5_number_lower(coalesce({cells.row_id(ids)}, '') || {said})"}

    hashed = "hashed" if ids else "md5_number_lower(rowid::VARCHAR || said)"
    (total,) = table.extract(row).one(f"sum({hashed}::HUGEINT)")
    return hashlib.sha256(f"{table.size} {total}".encode()).hexdigest()[:16]
