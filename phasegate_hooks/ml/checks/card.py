"""The model card is filled in, and its figures are the computed ones."""

import os
import re
from contextlib import suppress
from itertools import chain

from phasegate_hooks.basics.paths import normal_path
from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.contract.ml_keys import has_scores, predicted_splits
from phasegate_hooks.ml import model_index, project_files, reported
from phasegate_hooks.ml.bars import metric_for, refuse_unsuited
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.model_index import Result
from phasegate_hooks.ml.report import Finding, Report, listed, quoted
from phasegate_hooks.ml.reported import ReportedFigure
from phasegate_hooks.ml.scoring import Scoring
from phasegate_hooks.ml.sections import sections
from phasegate_hooks.ml.splits import Splits

_FRONT_MATTER = re.compile(r"(?s)\s*---[ \t]*\n(.*?\n)??(?=(---|\.\.\.)[ \t]*(\n|$))")


def check(job: Job, report: Report) -> None:
    file = job.options["file"]
    if not os.path.lexists(normal_path(file)):
        fix = f"write it, under headings such as ## Limitations, or name another in {job.file}"
        raise Finding(f"the model card {file} does not exist", fix)
    text = project_files.text(file)
    front = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    filled = _sections(job, report, "\n" * front.count("\n") + text[len(front) :])
    results = [*model_index.results(reported.parsed(front, file))]
    results = [it._replace(metric=_metric_of(job, it)) for it in results]
    confirmed = 0
    for split in dict.fromkeys(it.split for it in results):
        confirmed += _confirm(job, report, split, [it for it in results if it.split == split])
    figures = counted(confirmed, "figure")
    report.summary = f"{file} has {counted(filled, 'section')} filled in, and {figures} confirmed"


def _metric_of(job: Job, result: Result) -> Metric | None:
    """The names that the project gives come before the usual ones."""
    named = metric_for(job, result.name)
    return named if has_scores(job.ml) or (named and named.function) else result.metric


def _sections(job: Job, report: Report, body: str) -> int:
    file, found = job.options["file"], sections(body)
    if wanted := job.options["sections"]:
        if absent := [it for it in wanted if not any(_is_titled(s.title, it) for s in found)]:
            report.fail(f"{file} has no section {listed(absent)}", "add it under such a heading")
        found = [it for it in found if any(_is_titled(it.title, title) for title in wanted)]
    elif not found:
        report.fail(f"{file} has no sections", "write it under headings such as ## Limitations")
    if empty := [it for it in found if not it.is_filled]:
        cause = f"{file} has nothing written under {listed([it.title for it in empty])}"
        fix = f"write it, or list the headings that matter in {job.file} with sections: [...]"
        report.fail(cause, fix, f"{file} line {empty[0].line}")
    return len(found)


def _is_titled(heading: str, title: str) -> bool:
    """Numbering, emphasis and further words do not matter."""
    words, wanted = (" ".join(re.findall(r"[^\W_]+", it.casefold())) for it in (heading, title))
    return bool(re.search(rf"\b{wanted}s?\b", words))


def _confirm(job: Job, report: Report, split: str, results: list[Result]) -> int:
    """Gives the number of figures that were held to the computed ones."""
    by_data: dict[str, list[Result]] = {}
    for result in results:
        if not result.metric:
            _pass_over(report, result, "it is not computed here")
        elif split not in predicted_splits(job.ml):
            _pass_over(report, result, f"there are no predictions for {split}")
        else:
            by_data.setdefault(result.data, []).append(result)
    if not by_data:
        return 0
    splits, file = Splits(job, split), job.options["file"]

    def judged(some: list[Result], report: Report) -> int:
        """Returns how many of the figures agree with the computed ones."""
        claims = [ReportedFigure.of(it.metric, it.value, file) for it in some if it.metric]
        refuse_unsuited(job, wanted := [claim.metric for claim in claims])
        scoring = Scoring(job, report, splits, split, wanted)
        outcomes = scoring.of_model()
        computed = [(claim, scoring.reportable(claim.metric, outcomes)) for claim in claims]
        for claim, figures in computed:
            claim.judge(report, figures, split)
        return sum(any(map(claim.agrees, figures)) for claim, figures in computed)

    def likeness(data: str) -> tuple[bool, int]:
        """ml.yml gives the data no name, so its path tells, or else the figures."""
        names = {*re.findall(r"[^\W_]+", splits[split].shown.lower())}
        words = {*re.findall(r"[^\W_]{3,}", data.lower())} - {"data", "test", "default", split}
        is_named = bool(words & names)
        with suppress(Finding):
            return is_named, judged(by_data[data], Report())
        return is_named, -1

    ours = by_data.pop(max(by_data, key=likeness) if len(by_data) > 1 else next(iter(by_data)))
    for result in chain(*by_data.values()):
        _pass_over(report, result, "it is for another data set")
    judged(ours, report)
    return len(ours)


def _pass_over(report: Report, result: Result, why: str) -> None:
    report.note(f"Not confirmed: {quoted(result.name)} at line {result.value.line}, as {why}")
