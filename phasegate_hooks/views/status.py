"""`status`, `phases` and `run` as text."""

from collections.abc import Iterator

from phasegate_hooks.actions.status import ProjectStatus
from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.checks import label_of
from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.flow import BUILT_IN_FLOW, Phase
from phasegate_hooks.contract.measurements import table
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import CheckRun, Evaluation, Source
from phasegate_hooks.project.project import Project
from phasegate_hooks.rules.verdict import attestation_notes, defer_notice
from phasegate_hooks.views import refusals
from phasegate_hooks.views.commands import REASON, advance, again, command
from phasegate_hooks.views.rail import MARKS, gap_of, rail, rail_phases
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps
from phasegate_hooks.views.wording import attested_by, say, shortfall


def summary(project: Project, evaluation: Evaluation) -> str:
    if gap_of(project, evaluation):
        return shortfall(evaluation)
    if not evaluation.declared:
        return "Not started: no phase is declared"
    if not evaluation.evidenced:
        return say(Why.STARTING_POINT(phase=evaluation.declared))
    backed = f"{evaluation.declared} is declared, and backed by the evidence"
    is_further = evaluation.evidenced != evaluation.declared
    return f"{backed}, which reaches {evaluation.evidenced}" if is_further else backed


def status(found: ProjectStatus, *, verbose: bool = False) -> Iterator[Line]:
    project, flow, evaluation = found.project, found.flow, found.evaluation
    place = f"{project.root}: " if project.root else ""
    style = "bold red" if gap_of(project, evaluation) and evaluation.has_failure else "bold"
    yield line(Span(place + summary(project, evaluation), style))
    yield from (BLANK, rail(project, evaluation))
    if notes := list(_notes(found)):
        yield from (BLANK, *(line(Span(note, "yellow"), indent=2) for note in notes))
    if evaluation.problems_ahead:
        yield from (BLANK, *refusals.open_problems(evaluation.problems_ahead, indent=2))
    if verbose:
        yield from (BLANK, *_reasons(found))
    if evaluation.next:
        yield from (BLANK, *refusals.blockers(evaluation, project.location), BLANK)
        phase = flow.phase(evaluation.next)
        labels = [label_of(project.scripts[prefix][0]) for prefix in phase.checks]
        yield from _exit(phase, f"Exit of {evaluation.next}: ", 2, labels)
    if ahead := flow.phases[flow.position(evaluation.next) + 1 :] if evaluation.next else ():
        yield from (BLANK, line("Then:", indent=2))
        yield from (line(Span(f"{phase.id} {phase.name}", "dim"), indent=4) for phase in ahead)
    if step := next_step(found):
        yield from (BLANK, *steps([step]))


def next_step(found: ProjectStatus) -> WayOn | None:
    project, flow, evaluation = found.project, found.flow, found.evaluation
    if found.is_deleted:
        return WayOn("Next", command(project.location, "resolve"))
    if flow is BUILT_IN_FLOW:
        return WayOn("Next", command(project.location, "adopt"))
    start, end = flow.position(evaluation.declared), flow.position(evaluation.evidenced)
    if found.pending and not gap_of(project, evaluation):
        return WayOn("Next", command(project.location, "commit"))
    if end > start and evaluation.evidenced:
        onward = advance(
            project.location, evaluation.evidenced, "--through" if end > start + 1 else ""
        )
        return WayOn("Next, with your work committed", onward)
    if evaluation.defer and end == start:
        return WayOn("Next", command(project.location, 'defer --clear --reason "..."'))
    return _to_the_evidence(found)


def _to_the_evidence(found: ProjectStatus) -> WayOn | None:
    project, evaluation, where = found.project, found.evaluation, found.project.location
    reasons = [blocker.reason.kind for blocker in evaluation.blockers]
    if found.due_run:
        return WayOn("Next", again(where, found.due_run))
    if evaluation.next and reasons == [Why.NEEDS_APPROVAL]:
        return WayOn("Next, for a second person", advance(where, evaluation.next, "", "approve"))
    to_attest = evaluation.next if reasons == [Why.NOT_READY_FOR_REVIEW] else None
    drafts = (draft for phase in evaluation.evidence for draft in phase.drafts)
    if any(draft.is_renewal for draft in drafts) and not gap_of(project, evaluation):
        to_attest = to_attest or evaluation.evidenced
    if to_attest:
        attest = advance(where, to_attest, REASON if found.needs_reason else "", "attest")
        return WayOn("Next, with your work committed", attest)
    if not evaluation.next:
        return None
    if evaluation.is_unavailable:
        return refusals.retry(project, evaluation)
    names = ", ".join(map(evaluation.label_of, evaluation.blockers))
    return WayOn("Next", f"mend what is reported above for {names}")


def phases(found: ProjectStatus) -> Iterator[Line]:
    project = found.project
    for item in rail_phases(project, found.evaluation):
        phase, (mark, style) = item.phase, MARKS[item.kind]
        remarks = [] if item.kind == "ahead" else [str(item.kind)]
        if item.is_declared:
            remarks.append("declared")
        remark = f"  ({', '.join(remarks)})" if remarks else ""
        yield line(Span(f"{mark or ' '} ", style), Span(f"{phase.id} {phase.name}", "bold"), remark)
        yield from _exit(phase, "Exit: ", 4, [project.scripts[p][0] for p in phase.checks])
    yield from refusals.defer_warnings(project.state)


def check_ended(run: CheckRun) -> Iterator[Line]:
    outcome = Span(f"{run.result.status}  ", "green" if run.passed else "red")
    yield line(outcome, refusals.summary(run))
    if run.objection:
        yield line(say(run.objection), indent=2)
    # The check's own output has been shown as it came, but not what phasegate added to it.
    if (last := run.result.stderr.rpartition("\n")[2]).startswith("phasegate: "):
        yield line(last, indent=2)
    if not run.passed:
        yield from refusals.circumstances(run, indent=2)
    if not run.passed and run.absent:
        yield line(f"its input {run.absent[0]} is git-ignored and not on this machine", indent=2)


def _notes(found: ProjectStatus) -> Iterator[str]:
    project = found.project
    yield from map(say, defer_notice(project.state))
    if found.defer_lapse:
        yield say(Why.DEFER_VOID(why=found.defer_lapse))
    for note in attestation_notes(found.evaluation):
        # The last line gives the one step that is next.
        text = say(note, project.location)
        yield text.rpartition("; ")[0] if note.kind is Why.ATTEST_IS_DUE else text
    yield from attested_by(found.evaluation)
    if found.pending:
        yield f"{counted(found.pending, 'transition is', 'transitions are')} not committed"
    if found.is_deleted:
        yield "the state file has been deleted, and HEAD still has it"
    if project.settings.activation == "off":
        yield "activationMode is off: the hooks do nothing"


def _exit(phase: Phase, label: str, indent: int, checks: list[str]) -> Iterator[Line]:
    yield line(label, ", ".join([*checks, *phase.artifacts]) or "none yet", indent=indent)
    yield from (line(Span("Pitfall: ", "dim"), text, indent=indent) for text in phase.pitfalls)


def _reasons(found: ProjectStatus) -> Iterator[Line]:
    evaluation: Evaluation = found.evaluation
    for run in evaluation.runs:
        how = "skipped, cached" if run.source is Source.CACHE else f"ran {run.source}"
        if run.absence:
            how = run.result.stdout
        why = "; ".join(map(say, filter(None, (run.why, run.apart))))
        is_waiting = any(
            it.awaits_review and evaluation.run_of(it) is run for it in evaluation.blockers
        )
        status = "?" if run.source is Source.NOWHERE else "…" if is_waiting else run.result.status
        yield line(f"{status:4}  {run.check.label}  {how}: {why}", indent=2)
        yield from (line(Span(row, "dim"), indent=13) for row in table(run.measurements))
    for phase in found.flow.phases[len(evaluation.evidence) :]:
        for prefix in phase.checks:
            label = label_of(found.project.scripts[prefix][0])
            yield line(
                Span(f"-     {label}  skipped: {evaluation.next} comes first", "dim"), indent=2
            )
