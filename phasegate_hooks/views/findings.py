"""Problems, blockers and refusals as text."""

from collections.abc import Iterable, Iterator

from phasegate_hooks.contract.errors import Problem, RefusalError, Step
from phasegate_hooks.contract.results import (
    NOT_ON_THIS_MACHINE,
    Blocker,
    CheckRun,
    Evaluation,
    Place,
)
from phasegate_hooks.contract.state import Status
from phasegate_hooks.contract.text import counted, seconds, shortened, without_colour
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.project import Project
from phasegate_hooks.rules.evaluation import ending
from phasegate_hooks.rules.transitions import advance_command
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps, verbatim

OUTPUT_LINES = 20


def headline(text: str, style: str = "bold red") -> Line:
    return line(Span("phasegate: ", style), Span(text, "bold"))


def warning(text: str) -> Line:
    return line(Span("phasegate: warning: ", "yellow"), text)


def problems(found: Iterable[Problem], *, as_warnings: bool = False) -> Iterator[Line]:
    for problem in found:
        message, _, to_paste = problem.message.partition("\n")
        label = Span("warning: ", "yellow") if as_warnings else Span(f"{problem.code} ", "red")
        place = Span(f"{problem.file}:{problem.line}:{problem.column}: ", "bold")
        yield line(place, label, message, indent=2)
        if to_paste:
            yield from (BLANK, *verbatim(to_paste), BLANK)


def refusal(error: RefusalError) -> Iterator[Line]:
    cause, _, details = error.message.partition("\n")
    yield headline(f"{error.code}: {cause}")
    for part in (
        verbatim(without_colour(details), 4) if details else (),
        problems(error.problems),
        steps(error.steps),
    ):
        if lines := list(part):
            yield from (BLANK, *lines)


def blockers(project: Project, evaluation: Evaluation) -> Iterator[Line]:
    phase = evaluation.evidence[-1].phase
    yield line(Span(f"{phase.id} {phase.name}", "bold"), indent=2)
    for found in evaluation.blockers:
        yield from blocker(project, found, evaluation.run_of(found))


def blocker(project: Project, found: Blocker, run: CheckRun | None) -> Iterator[Line]:
    code = Span(f"{found.code}  ", "red")
    if not run:
        yield line(code, found.message, indent=4)
        return
    yield line(code, summary(run), indent=4)
    rows = without_colour(run.result.output).replace("\r\n", "\n").split("\n")
    if (hidden := len(rows) - OUTPUT_LINES) > 0:
        yield line(Span(f"({counted(hidden, 'earlier line')} not shown)", "dim"), indent=6)
    # A progress bar redraws itself after a carriage return, and only its last state matters.
    for row in rows[-OUTPUT_LINES:] if run.result.output else ():
        yield line(shortened(row.rstrip("\r").rpartition("\r")[2], 1000), indent=6)
    if run.result.status is Status.TIMEOUT:
        limit = project.settings.for_check(found.check).timeout_ms
        advice = f"its limit is {limit} ms; raise it with timeoutMs or checkTimeoutMs in config.yml"
        yield line(advice, indent=6)
    yield from circumstances(run, indent=6)


def summary(run: CheckRun) -> str:
    result = run.result
    facts = [] if run.passed else [ending(result)]
    facts.append("cached" if run.place is Place.CACHE else seconds(result.duration_ms))
    return f"{result.check}  {run.script}  ({', '.join(facts)})"


def circumstances(run: CheckRun, indent: int) -> Iterator[Line]:
    python = run.python or "no Python on PATH"
    yield line(Span(f"ran {run.place}, with {python}", "dim"), indent=indent)
    if run.apart:
        yield line(Span(f"(not in place, since {run.apart})", "dim"), indent=indent)
    if run.absent:
        yield line(f"its input {run.absent[0]} {NOT_ON_THIS_MACHINE}", indent=indent)


def retry(project: Project, evaluation: Evaluation) -> Step:
    prefixes = [found.check for found in evaluation.blockers if evaluation.run_of(found)]
    option = project.subject.option
    command = (
        project.command("run", option, *prefixes) if prefixes else project.command("status", option)
    )
    is_commit = isinstance(project.subject, Tree) and project.subject.commit
    return Step("Fix it, commit, and try again" if is_commit else "Fix it and try again", command)


def ways_back(project: Project, evaluation: Evaluation) -> list[Step]:
    """The ways on, other than mending it, for a claim that outruns its evidence."""
    assert project.flow
    subject = project.subject
    if isinstance(subject, Tree) and subject.commit and not subject.is_head:
        # A transition would land on HEAD, and change nothing for that commit.
        return [
            Step("That is not HEAD. To work on it", f"git switch -c NAME {subject.commit[:12]}")
        ]
    options = '--reason "..."' + (" --no-commit" * project.needs_staging())
    target = evaluation.evidenced or project.flow.ids[0]
    back = advance_command(target, options).removeprefix("phasegate ")
    ways = [Step("Or step back", project.command(back))] if target != evaluation.declared else []
    return [*ways, Step("Or override, on record", project.command("defer", options))]
