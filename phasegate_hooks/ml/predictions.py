"""What a table of predictions says, checked."""

import numpy as np

from phasegate_hooks.contract.builtins import ML_FILE
from phasegate_hooks.ml import labels
from phasegate_hooks.ml.labels import Classes, class_name
from phasegate_hooks.ml.report import Finding, Report, quoted, rows
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.part import folded
from phasegate_hooks.ml.tables.table import Table

_SUM_TOLERANCE = 0.02
"""Probabilities are often rounded."""


def is_expected(name: str) -> bool:
    return name in ("prediction", "score") or name.startswith("score_")


def numbers(table: Table) -> Array:
    return labels.numbers(table, table.column("prediction", "the predicted number"))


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
    if strange.rows:
        report.note(f"Counted as wrong: {cause}: {strange.where}")
    return predicted


def scores_by_class(table: Table, classes: Classes, known: int) -> dict[int, Array]:
    """From the columns score_LABEL, which must cover every class. Empty if there are none."""
    codes = {folded(name): code for name, code in classes.codes.items()}
    scores = {}
    for name, spelt in table.names.items():
        if name.startswith("score_"):
            label = spelt.strip()[len("score_") :]
            code = classes.codes.get(class_name(label), codes.get(folded(label)))
            scores[classes.code(label) if code is None else code] = probabilities(table, name)
    if not scores:
        return scores
    if lacking := [
        name for name, code in classes.codes.items() if code < known and code not in scores
    ]:
        cause = f"{table.shown} has no column {quoted(f'score_{lacking[0]}')}"
        raise Finding(cause, "give a score_LABEL for each class, or one score for the positive")
    total = sum(scores.values(), np.zeros(table.size))
    if (off := table.marked(np.abs(total - 1) > _SUM_TOLERANCE + 1e-4 * len(scores))).rows:
        cause = f"the scores do not add up to 1 in {rows(off.rows)} of {table.shown}"
        raise Finding(cause, "write the probability of each class", off.where)
    return scores


def probabilities(table: Table, name: str) -> Array:
    values = labels.numbers(table, name)
    if (outside := table.marked((values < 0) | (values > 1 + 1e-6))).rows:
        cause = f"{table.spelt([name])} is not from 0 to 1 in {rows(outside.rows)} of {table.shown}"
        raise Finding(cause, "write probabilities, not logits or percentages", outside.where)
    return values


def lacks(table: Table, metric: str, needs_scores: bool, is_two_class: bool) -> Finding:
    scores = "a score column" if is_two_class else "a score_LABEL column for each class"
    needed = scores if needs_scores else f"a prediction column, or {scores}"
    fix = f"give the predictions such a column, or choose another metric in {ML_FILE}"
    return Finding(f"{metric} needs {needed}, which {table.shown} lacks", fix)
