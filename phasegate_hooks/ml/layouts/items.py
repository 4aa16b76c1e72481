"""The items of an evaluation, and which of them each given score is for."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml.logs import opening as logs
from phasegate_hooks.ml.logs.attempts import Group
from phasegate_hooks.ml.report import Finding, listed, quoted, rows
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.part import folded
from phasegate_hooks.ml.tables.table import Table

_SHORTENED = 900
"""Inspect keeps only the start of a longer input."""
_OF_A_REPEAT = re.compile(
    r"(?!.*model)(.*[\W_])?(seed|run|epoch|trial|rep|repeat|repetition|replicate|attempt|sample"
    r"|rollout|iteration|round|generation|random_state)([\W_].*|s|id|idx|index)?"
)
_FEW_ITEMS = 10
_OF_AN_ITEM = re.compile("question|input|problem|query")


def is_log(table: Table) -> bool:
    return table.parts[0].format == logs.FORMAT


def with_tasks_of_group(log: Table, wanted: Mapping[str, Any]) -> Mapping[str, Any]:
    """`where`, with a group's name under `task` standing for its tasks."""
    tasks = {group.name: sorted(group.tasks) for group in logs.groups(log)}
    return {
        name: tasks.get(str(value), value) if folded(name) == "task" else value
        for name, value in wanted.items()
    }


def refuse_several(attempts: Table, key: str, scores: Collection[str]) -> None:
    """Two filters, providers or runs would otherwise be averaged as if they were repeats."""
    group = _whole_group(attempts)
    for spelt in logs.VARIANTS:
        column = attempts.parts[0].by_name.get(name := folded(spelt))
        if not column or not column.is_index or (group and name == "task"):
            continue
        if (values := sorted({*_texts(attempts, name)}))[1:]:
            fix = f"in {ML_FILE}, pick one: {key}: {{path: PATH, where: {{{spelt}: NAME}}}}"
            if name == "task" and (names := sorted({it.name for it in logs.groups(attempts)})):
                fix += f". NAME may also be a group: {listed(names)}"
            raise Finding(f"{attempts.shown} has more than one {spelt}: {listed(values, 20)}", fix)
    if attempts.parts[1:] and not group:
        found = listed([part.file.shown for part in attempts.parts])
        fix = "run the evaluation with phasegate record, which notes its log, or name one"
        raise Finding(f"{attempts.shown} matches the logs of several runs: {found}", fix)
    for (score, filter), refusal in group.refusals.items() if group else ():
        if folded(score) in map(folded, scores) and filter in _texts(attempts, "filter"):
            raise Finding(f"{quoted(score)} of {attempts.shown} {refusal.what}", refusal.fix)


def _whole_group(attempts: Table) -> Group | None:
    """The group of which these are all the tasks, from one run."""
    groups = logs.groups(attempts)
    if not attempts.parts[1:] or len({group.run for group in groups}) != 1:
        return None
    tasks = {*_texts(attempts, "task")}
    is_once_each = len(tasks) == len(attempts.parts)
    return next((group for group in groups if group.tasks == tasks and is_once_each), None)


def refuse_false_repeats(attempts: Table, owners: NDArray[Any], aside: Collection[str]) -> None:
    """Two models, or two subjects whose ids start again, would be averaged as repeats."""
    repeats = np.bincount(owners)
    if (repeats > 1).sum() < min(_FEW_ITEMS, len(repeats) / 2):
        return
    suspects = {}
    for name in attempts.names:
        values, codes = np.unique(_texts(attempts, name), return_inverse=True)
        pairs, counts = np.unique(owners * len(values) + codes, return_counts=True)
        is_few = len(values) <= repeats.max()
        is_counter = is_few and {*values} <= {*map(str, range(len(values) + 1))}
        if (is_counter and name not in aside) or _OF_A_REPEAT.fullmatch(name):
            if is_few and counts.max() == 1:
                return
        elif name not in aside and (is_few or _OF_AN_ITEM.fullmatch(name)):
            # What was varied takes turns within an item. What was measured does not.
            owner = pairs // len(values)
            turns = np.bincount(owner, minlength=len(repeats))
            is_even = np.bincount(owner, counts * turns[owner] != repeats[owner], len(repeats)) == 0
            if (is_even & (turns > 1))[repeats > 1].mean() > 0.9:
                suspects[name] = len(values)
    if suspects:
        spelt = attempts.spelt([min(suspects, key=suspects.__getitem__)])
        raise Finding(
            f"the rows of {attempts.shown} that share an id differ in {spelt}, "
            "so they may not be repeats",
            f"in {ML_FILE}, add it to columns.id if they are different items, or pick one "
            f"with {{path: PATH, where: {{{spelt}: VALUE}}}}. "
            "If they are repeats, list it under columns.ignore",
        )


def of(attempts: Table, ids: Sequence[str]) -> Table:
    """A row for each item, where the scores hold their items themselves."""
    mask = np.zeros(attempts.size, bool)
    mask[np.unique(_keys(attempts, ids), return_index=True)[1]] = True
    return attempts.only(mask)


def owners(items: Table, attempts: Table, ids: Sequence[str], texts: Sequence[str]) -> NDArray[Any]:
    """For each attempt, the index of its item."""
    ids = ids or ["id"]
    theirs = _keys(attempts, ids)
    if _are_joined_by_id(items, attempts, ids):
        found = _by_id(items, attempts, _keys(items, ids), theirs)
    else:
        _, first, inverse = np.unique(theirs, return_index=True, return_inverse=True)
        if len(first) != items.size:
            cause = (
                f"{attempts.shown} has {len(first):,} items, but {items.shown} has {items.size:,}"
            )
            raise Finding(cause, "give both an id, or evaluate exactly the items of data.test")
        found = np.argsort(np.argsort(first))[inverse]
        is_one_log = is_log(attempts) and not attempts.parts[1:]
        if is_one_log and all(map(str.isdigit, numbers := _texts(attempts, "id"))):
            # The tool numbered them as it read them, and may have shuffled them since.
            found = np.unique([*map(int, numbers)], return_inverse=True)[1]
    if is_log(attempts) and not is_log(items):
        _refuse_other_texts(items, attempts, found, [it for it in texts if items.has(it)], ids)
    return found


def _are_joined_by_id(items: Table, attempts: Table, ids: Sequence[str]) -> bool:
    """A tool may have evaluated items that share an id. Those are joined in their order."""
    if is_log(attempts) and not is_log(items):
        is_unique = _has_all(items, ids) and _count(items, ids) == items.size
        return is_unique and len(_id_of(attempts, ids)) == len(ids)
    return _has_all(items, ids) and bool(_id_of(attempts, ids))


def _has_all(table: Table, names: Sequence[str]) -> bool:
    return all(map(table.has, names))


def _id_of(table: Table, ids: Sequence[str]) -> Sequence[str]:
    """In a log, rows are repeats only if the tool says so, whatever columns.id names."""
    if not (ids and _has_all(table, ids)):
        ids = ["id"] if table.has("id") and len(ids) < 2 else []
    if not is_log(table):
        return ids
    own = ["task", "id"] if table.parts[1:] else ["id"]
    return ids if ids and _count(table, ids) == _count(table, [*ids, *own]) else own


def _count(table: Table, names: Sequence[str]) -> int:
    """Of the different ids."""
    found = table.extract(lambda cells: {"id": cells.row_id(names)})
    return int(found.one("count(DISTINCT id)")[0])


def _keys(table: Table, ids: Sequence[str]) -> NDArray[Any]:
    if not (names := _id_of(table, ids)):
        return np.arange(table.size)
    found = table.extract(lambda cells: {"id": cells.row_id(names)})
    if (missing := found.where("id IS NULL")).rows:
        cause = f"the id is missing in {rows(missing.rows)} of {table.shown}"
        raise Finding(cause, "give every row an id", missing.where)
    return found.array("hash(id)")


def _by_id(items: Table, attempts: Table, ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[Any]:
    if len(np.unique(ours)) < len(ours):
        raise Finding(f"the ids of {items.shown} are not unique", "give each item its own")
    order = np.argsort(ours)
    found: NDArray[Any] = order[np.searchsorted(ours[order][:-1], theirs)]
    if (others := attempts.marked(ours[found] != theirs)).rows:
        cause = f"{attempts.shown} has other items than {items.shown}, in {rows(others.rows)}"
        raise Finding(cause, "evaluate the items of data.test, under their ids", others.where)
    return found


def _refuse_other_texts(
    items: Table, attempts: Table, found: NDArray[Any], texts: Sequence[str], ids: Sequence[str]
) -> None:
    """Ids such as 1, 2, 3 fit any items. So the longest text that the log has at all must agree."""

    def letters(text: str) -> str:
        return re.sub(r"\\[nrt]|[\W_]", "", text.lower())

    inputs = _texts(attempts, "input")
    seen, is_shortened = [*map(letters, inputs)], np.array([len(it) > _SHORTENED for it in inputs])
    names = texts or [it for it in items.names if it not in ids and items.form(it) & Form.TEXT]
    # Nested cells, such as chat messages, are not what a tool gives as the input.
    columns = [it for name in names if not (it := _texts(items, name))[0].startswith(("[", "{"))]
    agrees = np.ones(attempts.size, bool)
    for column in sorted(columns, key=lambda it: -sum(map(len, it))):
        agrees = np.array([letters(column[n]) in it for n, it in zip(found, seen, strict=True)])
        if agrees.any():
            break
    if (others := attempts.marked(~agrees & ~is_shortened)).rows:
        cause = f"{attempts.shown} has other items than {items.shown}: the text differs in "
        fix = "run the evaluation again on data.test, and name its question under columns.text"
        raise Finding(f"{cause}{rows(others.rows)}", fix, others.where)


def _texts(table: Table, name: str) -> list[str]:
    return [*table.extract(lambda cells: {"x": cells.label(name)}).array("coalesce(x, '')")]
