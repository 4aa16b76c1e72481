"""Problems, blockers and refusals as text."""

from collections.abc import Iterable, Iterator, Sequence

from phasegate_hooks.basics.text import counted, one_line, seconds, shortened, without_colour
from phasegate_hooks.contract.errors import Location, Problem, RefusalError, WayOn
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import Blocker, CheckRun, Evaluation, Source
from phasegate_hooks.contract.state import State, Status
from phasegate_hooks.project.project import Project
from phasegate_hooks.rules.verdict import defer_notice
from phasegate_hooks.views.commands import REASON, advance, command, subject_option
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps, verbatim
from phasegate_hooks.views.wording import exit_text, message, say, ways_on

OUTPUT_LINES = 20


def headline(text: str, style: str = "bold red") -> Line:
    return line(Span("phasegate: ", style), Span(text, "bold"))


def warning(text: str) -> Line:
    return line(Span("phasegate: warning: ", "yellow"), text)


def problems(
    found: Iterable[Problem], where: Location | None, *, as_warnings: bool = False
) -> Iterator[Line]:
    for problem in found:
        text, _, to_paste = message(problem, where).partition("\n")
        label = Span("warning: ", "yellow") if as_warnings else Span(f"{problem.code} ", "red")
        place = Span(f"{problem.file}:{problem.line}:{problem.column}: ", "bold")
        yield line(place, label, text, indent=2)
        if to_paste:
            yield from (BLANK, *verbatim(to_paste), BLANK)


def refusal(error: RefusalError) -> Iterator[Line]:
    cause, _, details = say(error.reason, error.location).partition("\n")
    yield headline(f"{error.code}: {cause}")
    for part in (
        verbatim(without_colour(details), 4) if details else (),
        problems(error.problems, error.location),
        steps([*ways_on(error)]),
    ):
        if lines := list(part):
            yield from (BLANK, *lines)


def defer_warnings(state: State | None) -> Iterator[Line]:
    return (warning(say(note)) for note in defer_notice(state))


def blockers(evaluation: Evaluation, where: Location) -> Iterator[Line]:
    phase = evaluation.evidence[-1].phase
    yield line(Span(f"{phase.id} {phase.name}", "bold"), indent=2)
    for found in evaluation.blockers:
        yield from blocker(found, evaluation.run_of(found), where)


def blocker(found: Blocker, run: CheckRun | None, where: Location) -> Iterator[Line]:
    code = Span(f"{found.code}  ", "red")
    if found.is_unavailable:
        yield line(Span("? ", "cyan"), say(found.reason, where), indent=4)
        return
    if found.awaits_review:
        code = Span("… ", "yellow")
    if not run or run.objection:
        yield line(code, say(found.reason, where), indent=4)
        yield from open_problems(run.open_problems if run else (), indent=6)
        return
    yield line(code, summary(run), indent=4)
    said = f"{run.aside.rstrip()}\n{run.result.output}".lstrip("\n")
    rows = without_colour(said).replace("\r\n", "\n").split("\n")
    if (hidden := len(rows) - OUTPUT_LINES) > 0:
        yield line(Span(f"({counted(hidden, 'earlier line')} not shown)", "dim"), indent=6)
    shown = [(row, 6) for row in rows[-OUTPUT_LINES:]] if said else []
    if run.check.builtin and run.result.status is Status.FAIL and not run.result.stderr:
        # Its last line is the cause, which a reader wants first.
        shown = [*shown[-1:], *((row, 8) for row, _ in shown[:-1])]
    # A progress bar redraws itself after a carriage return, and only its last state matters.
    for row, indent in shown:
        yield line(shortened(row.rstrip("\r").rpartition("\r")[2], 1000), indent=indent)
    if run.result.status is Status.TIMEOUT:
        limit = run.check.timeout_ms
        advice = f"its limit is {limit} ms; raise it with timeoutMs or checkTimeoutMs in config.yml"
        yield line(advice, indent=6)
    yield from circumstances(run, indent=6)
    if run.absent:
        yield line(f"its input {say(Why.NOT_ON_THIS_MACHINE(path=run.absent[0]))}", indent=6)


def open_problems(found: Iterable[tuple[str, str]], indent: int) -> Iterator[Line]:
    return (line(one_line(f"open problem, from {by}: {text}"), indent=indent) for by, text in found)


def summary(run: CheckRun) -> str:
    result = run.result
    facts = [] if run.passed else [exit_text(result)]
    facts.append("cached" if run.source is Source.CACHE else seconds(result.duration_ms))
    return f"{result.check}  {run.script}  ({', '.join(facts)})"


def circumstances(run: CheckRun, indent: int) -> Iterator[Line]:
    python = f", with {run.python or 'no Python on PATH'}" if not run.check.builtin else ""
    if run.source is not Source.RECORDS:
        yield line(Span(f"ran {run.source}{python}", "dim"), indent=indent)
    if run.check.builtin and run.check.root and not run.passed:
        # Its output is stored, and so cannot depend on where the user stands.
        yield line(f"its paths and commands start in {run.check.root}/", indent=indent)
    if run.apart:
        yield line(Span(f"(not in place, since {say(run.apart)})", "dim"), indent=indent)


def repeat(project: Project, prefixes: Sequence[str]) -> str:
    """The command that looks at these checks again, or without any, at the artifacts."""
    where = project.location
    return command(where, "run" if prefixes else "status", subject_option(where), *prefixes)


def retry(project: Project, evaluation: Evaluation) -> WayOn:
    prefixes = [found.check for found in evaluation.blockers if evaluation.run_of(found)]
    if evaluation.is_unavailable:
        return WayOn("With the data fetched, or its attestation", repeat(project, []))
    if all(run and run.objection for run in map(evaluation.run_of, evaluation.blockers)):
        return WayOn("Then look again", repeat(project, []))
    label = "Fix it, commit, and try again" if project.subject.commit else "Fix it and try again"
    return WayOn(label, repeat(project, prefixes))


def steps_back(project: Project, evaluation: Evaluation, *, needs_staging: bool) -> list[WayOn]:
    """The ways on, other than mending it, for a claim that outruns its evidence."""
    assert project.flow
    where = project.location
    if project.subject.commit and where.revision != "HEAD":
        # A transition would land on HEAD, and change nothing for that commit.
        return [WayOn("That is not HEAD. To work on it", f"git switch -c NAME {where.revision}")]
    options = REASON + (" --no-commit" if needs_staging else "")
    target = evaluation.evidenced or project.flow.ids[0]
    defer = WayOn("Or override, on record", command(where, "defer", options))
    if target == evaluation.declared:
        return [defer]
    return [WayOn("Or step back", advance(where, target, options)), defer]
