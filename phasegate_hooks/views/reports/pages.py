"""The report as Markdown, or as one HTML page."""

import re
from collections.abc import Sequence
from datetime import timedelta
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from phasegate_hooks import __version__
from phasegate_hooks.actions.report import ProjectReport
from phasegate_hooks.actions.reporting.figures import leading
from phasegate_hooks.basics.text import counted, one_line, printable
from phasegate_hooks.project.messages import headline
from phasegate_hooks.views.rail import MARKS, rail_phases
from phasegate_hooks.views.reports import digest, plots, runs, tables
from phasegate_hooks.views.wording import say

_FILES = {"html": "report.html.jinja", "markdown": "report.md.jinja"}


class _Markdown(str):
    """Text that is Markdown already."""


def render(reports: Sequence[ProjectReport], format: str) -> str:
    projects = [*map(_parts, reports)]
    return _template(format).render(projects=projects, marks=MARKS, version=__version__)


@cache
def _template(format: str) -> Template:
    is_html = format == "html"
    environment = Environment(
        loader=PackageLoader("phasegate_hooks.views", "reports"),
        autoescape=is_html,
        finalize=_for_html if is_html else _for_markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "counted": counted,
        "duration": _duration,
        "fenced": _fenced,
        "headline": headline,
        "moment": digest.moment,
        "say": say,
        "trusted": _Markdown,
    }
    return environment.get_template(_FILES[format])


def _parts(report: ProjectReport) -> dict[str, object]:
    has_flow = report.is_readable and report.project.exists
    rail = rail_phases(report.project, report.evaluation) if has_flow else []
    return {
        "report": report,
        "verdict": digest.verdict(report),
        "rail": rail,
        "vouching": [*digest.vouching(report)],
        "decisions": [*digest.decisions(report)],
        "captured": [*runs.captured(report)],
        "movements": [*digest.movements(report)],
        "metrics": [*map(tables.row, leading(report.figures))],
        "measurements": [*map(tables.row, sorted(report.figures, key=lambda it: it.is_unchanged))],
        "evidence": [(it, [*tables.evidence(report, it.phase)]) for it in rail],
        "ahead": digest.ahead(report),
        "rounds": [*map(digest.round_of_review, report.reviewing.rounds)],
        "criteria": [*digest.loosenings(report)],
        "trends": [plots.trend(*it) for it in report.trends if it[1]],
        "slices": [*plots.slices(report.figures)],
    }


def _for_html(value: object) -> object:
    return printable(value) if type(value) is str else value


def _for_markdown(value: object) -> str:
    """No markup, table break, link, emoji, mention or issue reference comes out of users' text."""
    if isinstance(value, _Markdown):
        return value
    # Between two letters an underscore is no markup, and most metrics have one.
    markup = r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+#>]"
    text = re.sub(markup, r"\\\g<0>", one_line(str(value)))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    live = r"(?<![^\W_])@(?=\w)|#(?=\w)|:(?=//|(?!\d\d:\d\d)[\w+-]+:)|\b(?i:www(?=\.)|gh(?=-\d))"
    return re.sub(live, r"\g<0>&#8203;", text)


def _fenced(text: str, indent: int = 0) -> _Markdown:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    rows = f"{fence}text\n{printable(text)}\n{fence}".split("\n")
    return _Markdown("\n".join(" " * indent + row for row in rows))


def _duration(span: timedelta) -> str:
    hours, minutes = divmod(span.seconds // 60, 60)
    if span.days:
        return f"{span.days} d {hours} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min" if minutes else "under 1 min"
