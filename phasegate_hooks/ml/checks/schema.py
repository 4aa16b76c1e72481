"""The splits are tables of one shape, with a target in every row."""

from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.ml import identity, kinds, labels
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.table import Table
from phasegate_hooks.ml.tasks.task import read_truth


def check(job: Job, report: Report) -> None:
    splits = Splits.all(job)
    train, *later = splits.tables.values()
    for role in ("group", "time", "text"):
        splits.role(role)
    for split, table in splits.tables.items():
        report.measure("rows", table.size, split=split)
        if names := splits.roles("id"):
            _ids(report, table, names)
    for table in later:
        _features(report, splits, train, table)
    truth = read_truth(labels.task_of(job, train, splits.target), job, report, train, splits.target)
    for table in later:
        truth.check_later(table)
    if "test" in splits.tables:
        report.sighting = identity.sighting(splits)
    sizes = ", ".join(f"{split} {table.size:,}" for split, table in splits.tables.items())
    report.summary = f"the splits agree on {counted(len(splits.features(train)), 'feature')}"
    report.summary += f" (rows: {sizes})"


def _ids(report: Report, table: Table, names: list[str]) -> None:
    ids = table.extract(lambda cells: {"id": cells.row_id(names)})
    if (missing := ids.where("id IS NULL")).rows:
        cause = f"the id is missing in {rows(missing.rows)} of {table.shown}"
        report.fail(cause, "give every row an id", missing.where)
    if (repeated := ids.repeated("id")).rows:
        cause = f"ids are not unique: {rows(repeated.rows)} of {table.shown} share theirs"
        fix = f"remove the repeats; if rows belong together, that is columns.group in {ML_FILE}"
        report.fail(cause, fix, repeated.where)


def _features(report: Report, splits: Splits, train: Table, other: Table) -> None:
    for has, lacks in ((train, other), (other, train)):
        if only := [name for name in splits.features(has) if name not in lacks.names]:
            cause = f"{lacks.shown} lacks {has.spelt(only)}, which {has.shown} has"
            report.fail(cause, f"add it there, or list it under columns.ignore in {ML_FILE}")
    untyped = splits.untyped()
    for name in splits.features(train):
        if name in other.names and name not in untyped:
            report.findings += _type_conflicts(name, train, other)


def _type_conflicts(name: str, train: Table, other: Table) -> list[Finding]:
    if kinds.are_disjoint(name, train, other):
        return [kinds.mismatch(name, train, other)]
    # The other way round is no fault: a small split may lack the "5+" among 1, 2, 3 and 4.
    found = kinds.kinds(train, name)
    is_typed = len(found) == 1 and not train.form(name) & Form.TEXT
    if is_typed and len(kinds.kinds(other, name)) > 1 and kinds.is_filled(train, name):
        return [kinds.mismatch(name, train, other, _strangers(other, name, found[0]))]
    for table in (train, other):
        _refuse_unclear(table, name)
    return []


def _strangers(table: Table, name: str, kind: str) -> str:
    found = table.extract(
        lambda cells: {
            "cell": cells.text(name),
            "value": cells.number(name) if kind == "numbers" else cells.moment(name),
        }
    )
    return found.where("cell IS NOT NULL AND value IS NULL").where


def _refuse_unclear(table: Table, name: str) -> None:
    """Working out how to read the column fails if there are two ways."""
    for part in table.parts:
        Cells(part, table.peers).quantity(name)
