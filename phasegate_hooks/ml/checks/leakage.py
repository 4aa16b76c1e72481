"""No split shares ids, rows, groups or near-duplicates with an earlier one."""

import math
from collections.abc import Iterator

from phasegate_hooks.contract.ml_keys import SPLITS
from phasegate_hooks.ml import column_hints, marks
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.leaks import images, near_copies
from phasegate_hooks.ml.leaks.comparisons import Comparison, Pair, comparisons
from phasegate_hooks.ml.leaks.copies import Copies
from phasegate_hooks.ml.leaks.extracts import Compared
from phasegate_hooks.ml.leaks.near_duplicates import Texts
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.forms import NUMBER

_WORDS = {
    "ids": ("an id that is also in", "give each row its own id, in one split only"),
    "rows": (
        "the same features as a row of",
        "remove them from one split, as by dropping duplicates before you split",
    ),
    "near_copies": (
        "features that seem made from rows of",
        "split first, and then augment or resample train alone. "
        "If they are repeated measurements, split by columns.group",
    ),
    "groups": ("a group that is also in", "split by group, so that each is on one side"),
    "time": ("a time that is not after all of", "split at a point in time"),
    "near_duplicates": ("a near-duplicate in", "remove them from one split"),
}
_FORECAST = (
    "in a forecast it is normal for a group to lie on both sides of the cut in time. "
    "If the model is meant for new groups, split by group too"
)
_WANTING = {
    "ids": "no columns.id that spans the splits",
    "rows": "no features",
    "near_copies": "fewer than three features with many numbers",
    "groups": "no columns.group",
    "time": "no columns.time",
    "near_duplicates": "no columns.text, and no feature is prose or images",
}


def check(job: Job, report: Report) -> None:
    splits = Splits.all(job).unnested()
    _refuse_twice_named(job)
    compared = Compared(report, splits)
    for comparison in comparisons(compared.extracts, has_time="time" in compared.kinds):
        job.show(f"comparing {comparison.table.shown} with {comparison.others}")
        _Judge(job, report, compared, comparison).judge_all()
    if "groups" in compared.kinds and _has_lone_groups(report, compared):
        name = splits["train"].spelt(splits.roles("group"))
        report.note(
            f"No value of {name} repeats, so as a group it checks nothing. "
            "If a part of it names the group, put that part in a column of its own"
        )
    if not report.findings:
        for line in _not_compared(splits, compared):
            report.note(line)
    total = rows(sum(table.size for table in splits.tables.values()))
    is_clean = not any(it["value"] for it in report.measurements)
    report.summary = f"no leak{'' if is_clean else ' beyond chance or what is allowed'} in {total}"
    report.summary += f" (compared: {', '.join(map(_spelt, compared.kinds))})"


class _Judge:
    def __init__(self, job: Job, report: Report, compared: Compared, comparison: Comparison):
        self._job, self._report = job, report
        self._compared, self._comparison = compared, comparison

    def judge_all(self) -> None:
        kinds = self._compared.kinds
        if "ids" in kinds:
            self._judge("ids", self._comparison.in_earlier("ids"))
        if "rows" in kinds:
            self._equal_rows(equal := self._comparison.in_earlier("rows"))
        if "near_copies" in kinds:
            self._near_copies(equal)
        if "groups" in kinds:
            self._judge("groups", self._comparison.in_earlier("groups"))
        if "time" in kinds:
            # Nobody said that equal times are a leak, and rows of one day may lie on both sides.
            self._judge(
                "time", self._comparison.in_any(_before if self._compared.backtest else _not_after)
            )
        if "near_duplicates" in kinds:
            self._judge("near_duplicates", self._comparison.in_any(self._near_duplicates))

    def _equal_rows(self, equal: Array) -> None:
        if not equal.any():
            self._judge("rows", equal)
            return
        copies, sign = Copies(self._compared, self._comparison).among(equal)
        if sign:
            self._judge("rows", copies, f"Copies, and not equal by chance: {sign.value}")
        else:
            self._report.measure("leaked_rows", int(equal.sum()), split=self._comparison.split)
            why = "with no sign of copies" if copies.any() else "since their other columns differ"
            self._report.note(f"Equal by chance, {why}: {self._cause('rows', equal.sum())}")

    def _near_copies(self, equal: Array) -> None:
        comparison = self._comparison
        found, probed, made_by = near_copies.find(comparison, self._compared.space, equal)
        scale = (comparison.size - equal.sum()) / max(probed, 1)
        if scale > 1:
            sample = f"a seeded sample of {rows(probed)} of {comparison.table.shown}"
            scaled = ", and their count is scaled up" if found.any() else ""
            self._report.note(f"Near copies were sought in {sample}{scaled}")
        self._judge("near_copies", found, f"The near copies seem made by {made_by}", max(scale, 1))

    def _near_duplicates(self, pair: Pair) -> Array:
        found = (
            images.find(pair, it) if (it := self._compared.thumbnails) else pair.later.mask("false")
        )
        if self._compared.embedded:
            own = f"SELECT files FROM ({pair.before('files')}) GROUP BY files"
            found |= pair.later.mask(f"files IN ({own} HAVING count(*) <= {images.MOST_SHARING})")
        if self._compared.columns.texts:
            texts = Texts(pair, "near_duplicates", self._job.options["similarity"])
            found |= texts.near_duplicates()
            if texts.has_template:
                self._report.note("Wording that many texts share was left out of their similarity")
        return found

    def _judge(self, kind: str, found: Array, why: str = "", scale: float = 1) -> None:
        job, report, comparison = self._job, self._report, self._comparison
        count = round(int(found.sum()) * scale)
        report.measure(f"leaked_{kind}", count, split=comparison.split)
        if not count:
            return
        if why:
            report.note(why)
        if (share := count / comparison.size) <= job.options["allow"].get(kind, 0):
            report.note(f"Allowed: {self._cause(kind, count)}")
            return
        is_forecast = kind == "groups" and "time" in self._compared.kinds
        fix = _FORECAST if is_forecast else _WORDS[kind][1]
        option = f"allow: {{{kind}: {1 if is_forecast else _rounded_up(share)}}}"
        where = comparison.table.marked(found).where
        report.fail(self._cause(kind, count), f"{fix}, or {job.on_record(option)}", where)

    def _cause(self, kind: str, count: int) -> str:
        comparison = self._comparison
        cause = f"{rows(count)} of {comparison.table.shown} ({100 * count / comparison.size:.3g}%)"
        return f"{cause} {'has' if count == 1 else 'have'} {_WORDS[kind][0]} {comparison.others}"


def _has_lone_groups(report: Report, compared: Compared) -> bool:
    """Is each row a group of its own?"""
    if any(found["value"] for found in report.measurements if found["name"] == "leaked_groups"):
        return False
    is_unique = 'count("groups") = count(DISTINCT "groups")'
    return all(extract.one(is_unique)[0] for extract in compared.extracts.values())


def _not_after(pair: Pair) -> Array:
    latest = f"FROM ({pair.before('time, tick')}) ORDER BY time DESC NULLS LAST, tick DESC LIMIT 1"
    time, tick = (f"(SELECT {it} FROM ({latest}))" for it in ("time", "tick"))
    return pair.later.mask(f"(time < {time} OR (time = {time} AND tick <= {tick}))")


def _before(pair: Pair) -> Array:
    return pair.later.mask(f"time < (SELECT max(time) FROM ({pair.before('time')}))")


def _refuse_twice_named(job: Job) -> None:
    train = job.get("data.train")
    if same := [it for it in SPLITS[1:] if job.get(f"data.{it}") == train]:
        fix = f"for out-of-fold predictions, leave data.{same[0]} blank, write data.train as "
        fix += "{path: PATH, folds: COLUMN}, and name them under predictions.folds"
        raise Finding(f"data.{same[0]} is the same rows as data.train", fix)


def _not_compared(splits: Splits, compared: Compared) -> Iterator[str]:
    """Only a person knows whether a time or a group matters."""
    train = splits["train"]
    if wanting := [
        f"{_spelt(it)} ({why})" for it, why in _WANTING.items() if it not in compared.kinds
    ]:
        yield f"Not compared: {', '.join(wanting)}"
    _, features, _, texts, content, _ = compared.columns
    plain = [it for it in features if it not in (*texts, content, splits.role("time"))]
    plain = [name for name in plain if name != marks.digest(train)]
    if nested := [it for it in plain if column_hints.is_nested(train, it)]:
        found = f"Holds lists or maps, compared only as a whole: {train.spelt(nested)}"
        yield f"{found}. If they hold text, name it under columns.text"
    unique = [it for it in plain if it not in nested and not train.form(it) & NUMBER]
    if features[1:] and (unique := [it for it in unique if column_hints.never_repeats(train, it)]):
        found = f"Never repeats, so a copy that differs in it is not found: {train.spelt(unique)}"
        yield f"{found}. If the model does not use it, list it under columns.ignore"
    declared = {splits.target, splits.role("time"), splits.role("group"), compared.backtest}
    declared |= {*marks.columns(train, "made"), *marks.fold_columns(train)}
    others = [name for name in train.parts[0].by_name if name and name not in declared]
    for role, looks_so in (("time", column_hints.is_time), ("group", column_hints.is_group)):
        if not splits.role(role) and (names := [it for it in others if looks_so(train, it)]):
            found = f"Looks like a {role}, and was not compared as one: {train.spelt(names)}"
            yield f"{found}. If it matters, name it under columns.{role}"


def _spelt(kind: str) -> str:
    return {"near_copies": "near copies", "near_duplicates": "near-duplicates"}.get(kind, kind)


def _rounded_up(share: float) -> str:
    places = 1 - math.floor(math.log10(share))
    steps = round(share * 10**places)
    steps += steps / 10**places < share
    return f"{steps / 10**places:.{places}f}".rstrip("0").rstrip(".")
