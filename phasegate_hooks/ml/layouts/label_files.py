"""A target that has a file of its own, as in X_train.csv and y_train.csv."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.formats import folder, opening
from phasegate_hooks.ml.formats.csv_header import NoHeader
from phasegate_hooks.ml.joining import Join
from phasegate_hooks.ml.report import Finding, quoted
from phasegate_hooks.ml.tables.part import Expected, folded
from phasegate_hooks.ml.tables.table import Labels, Table


def with_labels(
    whole: Table, mask: NDArray[Any], table: Table, path: str, ids: Sequence[str], target: str
) -> tuple[Table, str]:
    """`table` has the rows of `whole` in `mask`. Gives it with its target, and that name."""
    labels = _read(path, {*ids, folded(target)} - {""}, whole, table.size)
    name = _target(labels, table, ids, folded(target))
    order = Join(table, labels, "label").by_id(ids, may_have_more=True)
    if order is None and labels.size == whole.size:
        order = Join(whole, labels, "label").by_order(ids, [name])[mask]
    elif order is None:
        order = Join(table, labels, "label").by_order(ids, [name])
    column = labels.parts[0].by_name[name]
    target = target or ("label" if name.isdigit() else column.name)
    if table.has(folded(target)):
        cause = f"{table.shown} has a column {quoted(target)}, though its labels are in {path}"
        raise Finding(cause, f"remove labels in {ML_FILE}, or take that column out of the features")
    is_uniform = all(it.by_name[name].type == column.type for it in labels.parts)
    column = column._replace(
        name=target, sql="label", type=column.type if is_uniform else "VARCHAR"
    )
    table = table.with_column(column, _in_order(labels, name, order, is_uniform=is_uniform))
    table.labels = Labels(labels, order)
    return table, target


def _read(path: str, names: set[str], whole: Table, size: int) -> Table:
    def read(header: bool | None) -> Table:
        expected = Expected.of(names, header)
        return opening.table(whole.engine, path, expected, folder.Names())

    try:
        return read(None)
    except NoHeader:
        labels = read(header=False)
    # pandas heads a series that has no name with 0, which only the count tells from a label.
    if labels.size not in (whole.size, size) and [*(named := read(header=True)).names] == ["0"]:
        return named
    return labels


def _target(labels: Table, table: Table, ids: Sequence[str], given: str) -> str:
    if given in labels.names:
        return given
    others = [name for name in labels.names if name not in (*ids, "id")]
    if labels.parts[0].has_header and others[1:]:
        others = [name for name in others if not table.has(name)]
    if len(others) != 1:
        cause = f"{labels.shown} has {len(others)} columns that could be the target"
        fix = "name it under columns.target. One-hot and multi-label targets are not supported: "
        raise Finding(cause, f"{fix}save one column, such as y.argmax(axis=1)")
    return others[0]


def _in_order(labels: Table, name: str, order: NDArray[Any], *, is_uniform: bool) -> str:
    engine = labels.engine
    values = labels.extract(
        lambda cells: {"x": cells.part.by_name[name].sql if is_uniform else cells.label(name)}
    )
    if np.array_equal(order, np.arange(labels.size)):
        return values.name
    wanted, ordered = engine.stored({"n": order}), engine.new_name()
    engine.run(f"""CREATE TABLE {ordered} AS SELECT x FROM {wanted} wanted
        JOIN {values.name} given ON given.rowid = wanted.n ORDER BY wanted.rowid""")
    return ordered
