"""`audit` as one HTML page that stands alone."""

import re
import shlex
from collections import defaultdict
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from phasegate_hooks import __version__
from phasegate_hooks.actions.auditing.outcome import Audit, Figure
from phasegate_hooks.basics.text import printable
from phasegate_hooks.contract.measurements import figure
from phasegate_hooks.views.audit import figures, findings
from phasegate_hooks.views.reports.plots import Axis

_TONES = {"found": "bad", "unknown": "warn", "clean": "good"}
_MOST_CLASSES = 12
_MOST_DOTS = 300


class Plot(NamedTuple):
    """Positions are in hundredths of its width, so that its text keeps its size in any window."""

    metric: str
    is_more_better: bool
    axis: Axis
    rows: list[figures.Row]


class Spread(NamedTuple):
    metric: str
    axis: Axis
    judged: float
    by_class: list[tuple[str, list[float]]]
    """The judged model's class comes first."""


def render(audit: Audit) -> str:
    environment = Environment(
        loader=PackageLoader("phasegate_hooks", "views"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "figure": figure,
        "beside": figures.beside,
        "interval": figures.interval,
    }
    environment.filters["split_at_code"] = re.compile("`([^`]+)`").split
    return environment.get_template("audit/page.html.jinja").render(
        command=shlex.join(audit.command),
        tone=_TONES[audit.verdict],
        headline=findings.headline(audit),
        account=findings.account(audit),
        plots=[_plot(audit, found) for found in audit.figures],
        spread=_spread(audit) if audit.candidates and audit.figures else None,
        candidates=len(audit.candidates),
        problems=[*findings.problems(audit)],
        doubts=[*findings.doubts(audit)],
        passes=[*findings.passes(audit)],
        notes=[*dict.fromkeys(findings.notes(audit))],
        limits=findings.limits(audit),
        version=__version__,
    )


def _plot(audit: Audit, found: Figure) -> Plot:
    rows = [*figures.rows(audit, found)]
    extent = (end for row in rows for end in (row.value, row.low, row.high) if end is not None)
    return Plot(found.metric.name, found.metric.side == "min", Axis.over(extent, 0, 100), rows)


def _spread(audit: Audit) -> Spread:
    by_class = defaultdict(list)
    for name, value in audit.candidates:
        by_class[name or "Other predictions"].append(value)
    shown = [(name, _thinned(values)) for name, values in by_class.items()][:_MOST_CLASSES]
    axis = Axis.over((value for _, value in audit.candidates), 0, 100)
    return Spread(audit.figures[0].metric.name, axis, audit.candidates[0][1], shown)


def _thinned(values: list[float]) -> list[float]:
    """Evenly through their order, with both extremes."""
    ordered = sorted(values)
    return [*ordered[: -1 : 1 + len(ordered) // _MOST_DOTS], ordered[-1]]
