"""The reviewer's report, as Markdown or as one HTML page."""

import re
from datetime import timedelta

from jinja2 import Environment, PackageLoader, StrictUndefined

from phasegate_hooks import __version__
from phasegate_hooks.actions.report import Report
from phasegate_hooks.contract.state import parse_time
from phasegate_hooks.contract.text import file_size, one_line, printable, seconds
from phasegate_hooks.project.messages import headline
from phasegate_hooks.views.rail import gap_of, rail_phases
from phasegate_hooks.views.status import summary
from phasegate_hooks.views.wording import ending, say

_FILES = {"html": "report.html.jinja", "markdown": "report.md.jinja"}


class _Markdown(str):
    """Text that is Markdown already."""


def render(report: Report, format: str) -> str:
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
    project, flow, evaluation, *_ = report.status
    environment.filters |= {
        "seconds": seconds,
        "file_size": file_size,
        "duration": _duration,
        "moment": _moment,
        "ending": ending,
        "say": say,
        "headline": lambda entry: headline(entry, flow),
        "fenced": _fenced,
        "trusted": _Markdown,
    }
    return environment.get_template(_FILES[format]).render(
        report=report,
        evaluation=evaluation,
        summary=summary(report.status),
        rail_phases=rail_phases(project, evaluation),
        gap=gap_of(project, evaluation),
        lapse=report.status.defer_lapse,
        next_phase=flow.phase(evaluation.next) if evaluation.next else None,
        evidence={item.phase.id: item for item in evaluation.evidence},
        subject=project.subject.label,
        version=__version__,
    )


def _for_html(value: object) -> object:
    return printable(value) if type(value) is str else value


def _for_markdown(value: object) -> str:
    """No markup, table break, link, mention or issue reference comes out of users' text."""
    if isinstance(value, _Markdown):
        return value
    text = re.sub(r"[\\`*_\[\]|~$]|^[-+#>]", r"\\\g<0>", one_line(str(value)))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"(?<!\w)[@#](?=\w)|:(?=//)", r"\g<0>&#8203;", text)


def _fenced(text: str) -> _Markdown:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return _Markdown(f"{fence}text\n{printable(text)}\n{fence}")


def _duration(span: timedelta) -> str:
    hours, minutes = divmod(span.seconds // 60, 60)
    if span.days:
        return f"{span.days} d {hours} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min" if minutes else "under 1 min"


def _moment(text: str) -> str:
    moment = parse_time(text)
    return f"{moment:%Y-%m-%d %H:%M %Z}" if moment else text
