"""The model card is filled in, and its figures are the computed ones."""

import os
import re
from collections.abc import Iterator

from phasegate_hooks.contract.builtins import predicted_splits
from phasegate_hooks.contract.layout import normal_path
from phasegate_hooks.contract.text import counted
from phasegate_hooks.contract.yaml_syntax import Node
from phasegate_hooks.ml import claims, files
from phasegate_hooks.ml.bars import metric_called, refuse_unsuited
from phasegate_hooks.ml.claims import Claim
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, listed, quoted
from phasegate_hooks.ml.sections import sections

_FRONT_MATTER = re.compile(r"(?s)\s*---[ \t]*\n(.*?\n)??(?=(---|\.\.\.)[ \t]*(\n|$))")
_SPLITS = {"validation": "validation", "valid": "validation", "val": "validation"}
_SPLITS |= {"dev": "validation", "train": "train", "training": "train"}


def check(job: Job, report: Report) -> None:
    file = job.options["file"]
    if not os.path.lexists(normal_path(file)):
        fix = f"write it, under headings such as ## Limitations, or name another in {job.file}"
        raise Finding(f"the model card {file} does not exist", fix)
    text = files.text(file)
    front = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    filled = _sections(job, report, "\n" * front.count("\n") + text[len(front) :])
    claimed: dict[str, list[Claim]] = {}
    for split, claim in _claims(job, report, claims.parsed(front, file)):
        claimed.setdefault(split, []).append(claim)
    for split, its_claims in claimed.items():
        _confirm(job, report, split, its_claims)
    figures = counted(sum(map(len, claimed.values())), "figure")
    report.summary = f"{file} has {counted(filled, 'section')} filled in, and {figures} confirmed"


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


def _claims(job: Job, report: Report, front: Node) -> Iterator[tuple[str, Claim]]:
    file = job.options["file"]
    index = front.children.get("model-index") or front.children.get("model_index")
    for split, entry in _figures(index, "test") if index else ():
        names = [str(entry.children[it].value) for it in ("type", "name") if it in entry.children]
        metric = next(filter(None, map(metric_called, names)), None)
        if metric and split in predicted_splits(job.ml):
            yield split, Claim.of(metric, entry.children["value"], file)
        else:
            why = f"there are no predictions for {split}" if metric else "it is not computed here"
            report.note(
                f"Not confirmed: {quoted(' '.join(names[:1]))} at line {entry.line}, as {why}"
            )


def _figures(node: Node, split: str) -> Iterator[tuple[str, Node]]:
    if "value" in node.children:
        yield split, node
        return
    split = _SPLITS.get(str(node.find(("dataset", "split")).typed).lower(), split)
    for key, child in node.children.items():
        if key not in ("dataset", "task", "source"):
            yield from _figures(child, split)


def _confirm(job: Job, report: Report, split: str, claimed: list[Claim]) -> None:
    # A card without figures should not wait for DuckDB.
    from phasegate_hooks.ml.evaluation import Evaluation
    from phasegate_hooks.ml.splits import Splits

    wanted = [claim.metric for claim in claimed]
    refuse_unsuited(job, wanted)
    evaluation = Evaluation(job, report, Splits(job, split), split, wanted)
    outcomes = evaluation.of_model()
    for claim in claimed:
        claim.judge(report, evaluation.value(claim.metric, outcomes), split)
