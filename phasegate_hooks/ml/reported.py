"""Figures that someone wrote down, and whether they are the computed ones."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from phasegate_hooks.contract.errors import MalformedError
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml import project_files
from phasegate_hooks.ml.report import Finding, Report
from phasegate_hooks.parsing import yaml_syntax
from phasegate_hooks.parsing.yaml_syntax import Node

_FIGURE = re.compile(r"([-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?) ?(%?)")
_ABOUT_TEST = re.compile(r"(?i)(test|metrics|results?|scores?|eval(uation)?|[-_ ])+")
_NOISE = 1e-7
"""A figure printed in full differs in its last digits if it was computed in float32."""


class ReportedFigure(NamedTuple):
    metric: Metric
    typed: str
    place: str

    @classmethod
    def of(cls, metric: Metric, node: Node, file: str) -> "ReportedFigure":
        claim = cls(metric, (node.typed or "").strip(), f"{file} line {node.line}")
        if len(claim.typed) > 60 or not _FIGURE.fullmatch(claim.typed):
            raise Finding(f"{metric.name} at {claim.place} is not a number", "write one there")
        return claim

    def agrees(self, computed: float) -> bool:
        if (
            self.metric.is_given or self.metric.function
        ) and 0 <= computed <= 1 < self.metric.highest:
            return self._replace(metric=self.metric._replace(highest=1)).agrees(computed)
        digits = Decimal(self.typed.rstrip("% ").replace(",", "."))
        places = -int(digits.as_tuple().exponent)
        if self.typed.endswith("%") or digits > 1 == self.metric.highest:
            digits, places = digits / 100, places + 2
        elif self.metric.highest <= 2 and places < 1:
            # Or else a 1 would stand for any accuracy above a half.
            places = 2
        slack = 0.5 * 10.0**-places + _NOISE * abs(computed)
        return abs(float(digits) - computed) <= slack

    def judge(self, report: Report, figures: Sequence[float], split: str) -> None:
        """It may be any of the figures, such as the mean over the folds or the pooled one."""
        if not any(map(self.agrees, figures)):
            computed = figures[0]
            cause = f"{self.place} gives {self.metric.name} as {self.typed}"
            shown = f"{computed:.{max(4, len(self.typed))}g}"
            fix = "write the computed figure, or make the predictions again if they are stale"
            report.fail(f"{cause}, but on {split} it is {shown}", fix)


def parsed(text: str, file: str) -> Node:
    try:
        return yaml_syntax.parse(text)
    except MalformedError as error:
        raise Finding(f"{file} line {error.line}: {error}", "mend the file") from None


def reported(file: str, called: Callable[[str], Metric | None]) -> list[ReportedFigure]:
    """The figures of a JSON or YAML file that are about the test split."""
    if claims := list(
        _within(parsed(project_files.text(file).replace("\t", " "), file), file, called)
    ):
        return claims
    fix = 'write them at its top or under "test", as in {"accuracy": 0.93}'
    raise Finding(f"{file} holds no metric that phasegate computes", fix)


def _within(
    node: Node, file: str, called: Callable[[str], Metric | None]
) -> Iterator[ReportedFigure]:
    members = node.children
    if "name" in members and "value" in members:
        is_test = "slice" not in members and members.get("split", node).typed in (None, "test")
        members = {str(members["name"].value): members["value"]} if is_test else {}
    for key, child in members.items():
        name = re.sub(r"(?i)^test[\W_]|[\W_]test$", "", str(key))
        if metric := called(name):
            yield ReportedFigure.of(metric, child.children.get("value", child), file)
        elif isinstance(key, int) or _ABOUT_TEST.fullmatch(key):
            yield from _within(child, file, called)
