"""What a table of predictions says, checked."""

import numpy as np

from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml import labels
from phasegate_hooks.ml.labels import Classes
from phasegate_hooks.ml.report import Finding, Report, quoted, rows
from phasegate_hooks.ml.stats.classification import needs_probabilities, needs_scores
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.part import folded
from phasegate_hooks.ml.tables.table import Table

_SUM_TOLERANCE = 0.02
"""Probabilities are often rounded."""


def is_expected(name: str) -> bool:
    return name in ("prediction", "score") or name.startswith("score_")


def predicted_classes(report: Report, table: Table, classes: Classes, known: int) -> Array | None:
    """`known` classes occur among the labels."""
    if "prediction" not in table.names:
        return None
    predicted = classes.read(table, "prediction")
    strange = table.marked(predicted >= known)
    cause = f"{table.shown} predicts a class that no row has, in {rows(strange.rows)}"
    has_fractions = any(it.startswith("0.") for it in list(classes.codes)[known:])
    if strange.rows == table.size or has_fractions:
        fix = "spell predictions as the labels are spelt, and put probabilities under score"
        raise Finding(cause, fix, strange.where)
    if strange.rows and _are_numbered(classes, {*np.unique(predicted).tolist()}, known):
        cause = f"{table.shown} predicts classes that count from 0, but the labels are others"
        raise Finding(cause, "write each prediction as the label that it stands for")
    if strange.rows:
        report.note(f"Counted as wrong: {cause}: {strange.where}")
    return predicted


def scores_by_class(
    report: Report, table: Table, classes: Classes, known: int, wanted: list[Metric]
) -> dict[int, Array]:
    """From the columns score_LABEL. Empty if there are none."""
    codes = {folded(name): code for name, code in classes.codes.items()}
    columns = {}
    for name, spelt in table.names.items():
        if name.startswith("score_"):
            label = spelt.strip()[len("score_") :]
            code = classes.codes.get(classes.name_of(label), codes.get(folded(label)))
            columns[classes.code(label) if code is None else code] = name
    if not columns:
        return {}
    if _are_numbered(classes, {*columns}, known, are_named=table.parts[0].has_header):
        cause = f"the scores of {table.shown} are for classes that count from 0, "
        fix = "name each column score_LABEL. For a file without names, such as a .npy, write "
        fix += f"{{path: PATH, header: [score_LABEL, ...]}} in {ML_FILE}, in the model's order"
        raise Finding(f"{cause}but the labels are others", fix)
    scores = {code: score(table, name, wanted) for code, name in columns.items()}
    total = sum(scores.values(), np.zeros(table.size))
    off = table.marked(np.abs(total - 1) > _SUM_TOLERANCE + 1e-4 * len(scores))
    if lacking := [
        name for name, code in classes.codes.items() if code < known and code not in scores
    ]:
        cause = f"{table.shown} has no column {quoted(f'score_{lacking[0]}')}"
        # Scores that add up without a class show that the model never predicts it.
        if off.rows or min(scores) >= known or any(needs_scores(it.name) for it in wanted):
            raise Finding(cause, "give a score_LABEL for each class, or one score for the positive")
        report.note(f"Never predicted: {counted(len(lacking), 'class', 'classes')}, as {cause}")
    if off.rows and any(needs_probabilities(it.name) for it in wanted):
        cause = f"the scores do not add up to 1 in {rows(off.rows)} of {table.shown}"
        raise Finding(cause, "write the probability of each class", off.where)
    return scores


def _are_numbered(classes: Classes, given: set[int], known: int, are_named: bool = True) -> bool:
    """0, 1 and 2 for the labels 1, 2 and 3: a class that no row has, and a label left out.

    Where the labels count from 0 too, named classes more likely differ by a rare one.
    """
    if are_named and classes.codes.get("0", known) < known:
        return False
    names = {name for name, code in classes.codes.items() if code in given}
    is_shifted = max(given) >= known and not given.issuperset(range(known))
    return is_shifted and len(given) >= max(known, 2) and names == {*map(str, range(len(given)))}


def score(table: Table, name: str, wanted: list[Metric]) -> Array:
    """A ranking takes any numbers, such as the margins of an SVM."""
    values = labels.numbers(table, name)
    if needing := [it.name for it in wanted if needs_probabilities(it.name)]:
        fix = f"{needing[0]} needs probabilities, not logits, margins or percentages"
        require_probabilities(table, name, values, fix)
    return values


def require_probabilities(table: Table, name: str, values: Array, fix: str) -> None:
    if (outside := table.marked((values < 0) | (values > 1 + 1e-6))).rows:
        cause = f"{table.spelt([name])} is not from 0 to 1 in {rows(outside.rows)} of {table.shown}"
        raise Finding(cause, fix, outside.where)


def are_single(table: Table) -> bool:
    """Are the scores stored as float32?"""
    columns = (it for part in table.parts for name, it in part.by_name.items() if is_expected(name))
    return {it.type for it in columns if folded(it.name) != "prediction"} == {"FLOAT"}


def lacks(table: Table, metric: str, is_two_class: bool) -> Finding:
    scores = "a score column" if is_two_class else "a score_LABEL column for each class"
    needed = scores if needs_scores(metric) else f"a prediction column, or {scores}"
    fix = f"give the predictions such a column, or choose another metric in {ML_FILE}"
    return Finding(f"{metric} needs {needed}, which {table.shown} lacks", fix)
