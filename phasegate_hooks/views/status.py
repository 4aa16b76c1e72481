"""`status`, `phases` and `run` as text."""

from collections.abc import Iterator

from phasegate_hooks.actions.status import Standing
from phasegate_hooks.contract.errors import Step
from phasegate_hooks.contract.flow import BUILT_IN_FLOW, Phase
from phasegate_hooks.contract.results import CheckRun, Evaluation, Place
from phasegate_hooks.contract.text import counted
from phasegate_hooks.rules.transitions import advance_command
from phasegate_hooks.rules.verdict import defer_notice, shortfall
from phasegate_hooks.views import findings
from phasegate_hooks.views.rail import MARKS, gap_of, rail, stations
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps


def summary(standing: Standing) -> str:
    evaluation = standing.evaluation
    if gap_of(standing.project, evaluation):
        return shortfall(evaluation)
    if not evaluation.declared:
        return "Not started: no phase is declared"
    if not evaluation.evidenced:
        return f"{evaluation.declared} is the starting point, and its exit does not pass yet"
    further = f", which reaches {evaluation.evidenced}" * (
        evaluation.evidenced != evaluation.declared
    )
    return f"{evaluation.declared} is declared, and backed by the evidence{further}"


def status(standing: Standing, *, verbose: bool = False) -> Iterator[Line]:
    project, flow, evaluation = standing.project, standing.flow, standing.evaluation
    place = f"{project.root}: " if project.root else ""
    style = "bold red" if gap_of(project, evaluation) else "bold"
    yield from (line(Span(place + summary(standing), style)), BLANK, rail(project, evaluation))
    if notes := list(_notes(standing)):
        yield from (BLANK, *(line(Span(note, "yellow"), indent=2) for note in notes))
    if verbose:
        yield from (BLANK, *_reasons(standing))
    if evaluation.next:
        yield from (BLANK, *findings.blockers(project, evaluation), BLANK)
        yield from _exit(flow.phase(evaluation.next), f"Exit of {evaluation.next}: ", 2)
    if ahead := flow.phases[flow.position(evaluation.next) + 1 :] if evaluation.next else ():
        yield from (BLANK, line("Then:", indent=2))
        yield from (line(Span(f"{phase.id} {phase.name}", "dim"), indent=4) for phase in ahead)
    if step := next_step(standing):
        yield from (BLANK, *steps([step]))


def next_step(standing: Standing) -> Step | None:
    project, flow, evaluation = standing.project, standing.flow, standing.evaluation
    if standing.is_deleted:
        return Step("Next", project.command("resolve"))
    if flow is BUILT_IN_FLOW:
        return Step("Next", "phasegate init")
    start, end = flow.position(evaluation.declared), flow.position(evaluation.evidenced)
    if standing.pending and not gap_of(project, evaluation):
        return Step("Next", project.command("commit"))
    if end > start and evaluation.evidenced:
        command = advance_command(evaluation.evidenced, "--through" * (end > start + 1))
        label = "Next, with your work committed"
        return Step(label, project.command(command.removeprefix("phasegate ")))
    if evaluation.defer and end == start:
        return Step("Next", project.command('defer --clear --reason "..."'))
    return findings.retry(project, evaluation)._replace(label="Next") if evaluation.next else None


def phases(standing: Standing) -> Iterator[Line]:
    project = standing.project
    for station in stations(project, standing.evaluation):
        phase, (mark, style) = station.phase, MARKS[station.kind]
        remarks = [station.kind] * (station.kind != "ahead") + ["declared"] * station.is_declared
        remark = f"  ({', '.join(remarks)})" if remarks else ""
        yield line(Span(f"{mark or ' '} ", style), Span(f"{phase.id} {phase.name}", "bold"), remark)
        yield from _exit(phase, "Exit: ", 4, project.scripts)
    yield from map(findings.warning, defer_notice(project.state) if project.state else ())


def check_ended(run: CheckRun) -> Iterator[Line]:
    outcome = Span(f"{run.result.status}  ", "green" if run.passed else "red")
    yield line(outcome, findings.summary(run))
    if not run.result.command or run.result.stderr.startswith("phasegate: cannot start"):
        yield line(run.result.stderr, indent=2)
    if not run.passed:
        yield from findings.circumstances(run, indent=2)


def _notes(standing: Standing) -> Iterator[str]:
    project = standing.project
    if project.state and project.state.defer:
        yield from defer_notice(project.state)
        if lapse := project.defer_lapse():
            yield f"that defer does not count: {lapse}"
    if standing.pending:
        yield f"{counted(standing.pending, 'transition is', 'transitions are')} not committed"
    if standing.is_deleted:
        yield "the state file has been deleted, and HEAD still has it"
    if project.settings.activation == "off":
        yield "activationMode is off: the hooks do nothing"


def _exit(
    phase: Phase, label: str, indent: int, scripts: dict[str, list[str]] | None = None
) -> Iterator[Line]:
    checks = [scripts[prefix][0] if scripts else f"check {prefix}" for prefix in phase.checks]
    yield line(label, ", ".join([*checks, *phase.artifacts]) or "none yet", indent=indent)
    yield from (line(Span("Pitfall: ", "dim"), text, indent=indent) for text in phase.pitfalls)


def _reasons(standing: Standing) -> Iterator[Line]:
    evaluation: Evaluation = standing.evaluation
    for run in evaluation.runs:
        how = "skipped, cached" if run.place is Place.CACHE else f"ran {run.place}"
        why = "; ".join(filter(None, (run.why, run.apart)))
        yield line(f"{run.result.status}  {run.result.check}  {how}: {why}", indent=2)
    for phase in standing.flow.phases[len(evaluation.evidence) :]:
        for prefix in phase.checks:
            yield line(
                Span(f"-     {prefix}  skipped: {evaluation.next} comes first", "dim"), indent=2
            )
