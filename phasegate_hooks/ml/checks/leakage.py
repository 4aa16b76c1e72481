"""No split shares ids, rows, groups or near-duplicate texts with an earlier one."""

import math

from phasegate_hooks.ml.comparable import comparable
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.splits import Splits, hashed
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.table import Extract, Offence, Table

_WORDS = {
    "ids": ("an id that is also in", "give each row its own id, in one split only"),
    "rows": ("the same features as a row of", "remove them from one split"),
    "groups": ("a group that is also in", "split by group, so that each is on one side"),
    "time": ("a time that is not after all of", "split at a point in time"),
    "near_duplicates": ("a near-duplicate text in", "remove them from one split"),
}


def check(job: Job, report: Report) -> None:
    splits = Splits.all(job)
    features = comparable(report, splits)
    extracts = [
        table.extract(lambda cells: _compared(splits, cells, features))
        for table in splits.tables.values()
    ]
    looked_for = [it for (it, *_) in splits.engine.all(f"DESCRIBE {extracts[0].name}")]
    for extract in extracts:
        _account_for_gaps(report, extract, looked_for)
    for n, split in list(enumerate(splits.tables))[1:]:
        job.show(f"comparing {splits[split].shown} with earlier splits")
        for kind in looked_for:
            offence = _offence(job, kind, extracts[:n], extracts[n])
            report.measure(f"leaked_{kind}", offence.rows, split=split)
            _judge(job, report, kind, offence, [it.table for it in extracts[: n + 1]])
    total = rows(sum(table.size for table in splits.tables.values()))
    is_clean = not any(it["value"] for it in report.measurements)
    report.summary = f"no leak{'' if is_clean else ' beyond what is allowed'} in {total}"
    report.summary += f" (compared: {', '.join(looked_for).replace('_', '-')})"


def _compared(splits: Splits, cells: Cells, features: list[str]) -> dict[str, str]:
    compared = {}
    # A file's path is within its split: cat/1.png may well be in both.
    if (name := splits.role("id")) and cells.part.format != "folder":
        compared["ids"] = hashed(cells.identifier(name))
    if features:
        compared["rows"] = f"hash({', '.join(splits.key(cells, it) for it in features)})"
    if name := splits.role("group"):
        compared["groups"] = hashed(cells.identifier(name))
    if name := splits.role("time"):
        unreadable = f"if({cells.text(name)} IS NULL, NULL, 'nan'::DOUBLE)"
        compared["time"] = f"coalesce({cells.quantity(name)}, {unreadable})"
    if name := splits.role("text"):
        compared["near_duplicates"] = cells.text(name)
    if not compared:
        cause = "there is nothing to compare: the splits have no features and no id"
        raise Finding(cause, "name columns.id, or ignore fewer columns")
    return compared


def _account_for_gaps(report: Report, extract: Extract, looked_for: list[str]) -> None:
    table = extract.table
    if "time" in looked_for and (bad := extract.where('isnan("time")')).rows:
        cause = f"the time is neither a date nor a number in {rows(bad.rows)} of {table.shown}"
        raise Finding(cause, "write it as YYYY-MM-DD, with or without a time of day", bad.where)
    roles = {"ids": "id", "groups": "group", "time": "time", "near_duplicates": "text"}
    for kind in (it for it in looked_for if it in roles):
        gaps = extract.where(f'"{kind}" IS NULL')
        if gaps.rows == table.size:
            cause = f"columns.{roles[kind]} is empty in every row of {table.shown}"
            raise Finding(cause, "fill it in, or name another column")
        if gaps.rows:
            report.note(f"No {roles[kind]} to compare in {rows(gaps.rows)}: {gaps.where}")


def _offence(job: Job, kind: str, earlier: list[Extract], later: Extract) -> Offence:
    if kind == "near_duplicates":
        from phasegate_hooks.ml import near_duplicates

        found = near_duplicates.find(earlier, later, kind, job.options["similarity"])
        return later.table.marked(found)
    before = " UNION ALL ".join(f'SELECT "{kind}" AS x FROM {it.name}' for it in earlier)
    if kind == "time":
        return later.where(f'"time" <= (SELECT max(x) FROM ({before}))')
    return later.where(f'"{kind}" IN ({before})')


def _judge(job: Job, report: Report, kind: str, offence: Offence, tables: list[Table]) -> None:
    *earlier, later = tables
    if not offence.rows:
        return
    what, fix = _WORDS[kind]
    share = offence.rows / later.size
    cause = f"{rows(offence.rows)} of {later.shown} ({100 * share:.3g}%)"
    cause += f" {'has' if offence.rows == 1 else 'have'} {what} "
    cause += " or ".join(table.shown for table in earlier)
    if share <= job.options["allow"].get(kind, 0):
        report.note(f"Allowed: {cause}")
    else:
        option = f"allow: {{{kind}: {_rounded_up(share)}}}"
        report.fail(cause, f"{fix}, or {job.on_record(option)}", offence.where)


def _rounded_up(share: float) -> str:
    places = 1 - math.floor(math.log10(share))
    steps = round(share * 10**places)
    steps += steps / 10**places < share
    return f"{steps / 10**places:.{places}f}".rstrip("0").rstrip(".")
