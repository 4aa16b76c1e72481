"""What the gate says. A project that is in order gets no line at all."""

from collections.abc import Iterable, Iterator, Sequence

from phasegate_hooks.basics.text import counted
from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.layout import CONFIG
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.parsing.amendments import spell_value
from phasegate_hooks.project.gate import Verdict
from phasegate_hooks.rules.verdict import Outcome
from phasegate_hooks.views import refusals
from phasegate_hooks.views.commands import command
from phasegate_hooks.views.rail import gap_of, rail
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, steps
from phasegate_hooks.views.wording import attested_by, say, shortfall


def verdicts(
    judged: Iterable[Verdict], what: str, *, offer_steps_back: bool = True
) -> Iterator[Line]:
    """`what` names the thing that is judged, such as "commit"."""
    for verdict in judged:
        if verdict.outcome is Outcome.BLOCKED:
            yield from _blocked(verdict, what, offer_steps_back=offer_steps_back)
        else:
            yield from _passed(verdict)


def verification(judged: Sequence[Verdict]) -> Iterator[Line]:
    yield from verdicts(judged, "verify", offer_steps_back=False)
    for verdict in judged:
        project = verdict.project
        declared = f" at {project.state.declared}" if project.state else ""
        if verdict.evaluation and not verdict.blocks:
            yield from (line(text, indent=2) for text in attested_by(verdict.evaluation))
            if not all(it.is_signed for it in verdict.evaluation.attested):
                yield line(say(Why.NO_SIGNERS()), indent=2)
        outcome = Span(verdict.outcome, "red" if verdict.blocks else "green")
        yield line(
            f"{project.name}: " if project.root or judged[1:] else "",
            outcome,
            f"{declared} ({project.subject.label})",
        )


def _passed(verdict: Verdict) -> Iterator[Line]:
    project, evaluation = verdict.project, verdict.evaluation
    where = project.location
    for note in verdict.notes:
        yield refusals.warning((f"{project.root}: " if project.root else "") + say(note, where))
    if evaluation and verdict.outcome is Outcome.DEFERRED:
        yield rail(project, evaluation)
        yield from (
            line(f"{b.code}  {say(b.reason, where)}", indent=2) for b in evaluation.blockers
        )
    yield from refusals.problems(verdict.warnings, project.location, as_warnings=True)


def _blocked(verdict: Verdict, what: str, *, offer_steps_back: bool) -> Iterator[Line]:
    project, evaluation = verdict.project, verdict.evaluation
    falls_short = evaluation is not None and bool(gap_of(project, evaluation))
    causes = [counted(len(verdict.problems), "problem")] if verdict.problems else []
    causes += [shortfall(evaluation)] if evaluation and falls_short else []
    act = "blocked" if verdict.enforced else "would be blocked, but mode is observe"
    place = f" in {project.root}" if project.root else ""
    title = f"{what} {act}{place}: {'; '.join(causes) or 'a defer is in force'}"
    yield refusals.headline(title, "bold red" if verdict.enforced else "yellow")
    if verdict.problems or verdict.warnings:
        yield from (BLANK, *refusals.problems(verdict.problems, project.location))
        yield from refusals.problems(verdict.warnings, project.location, as_warnings=True)
    ways_on = []
    if evaluation and falls_short:
        yield from (
            BLANK,
            rail(project, evaluation),
            BLANK,
            *refusals.blockers(evaluation, project.location),
        )
        ways_on = [refusals.retry(project, evaluation)]
        ways_on += (
            refusals.steps_back(project, evaluation, needs_staging=verdict.needs_staging)
            if offer_steps_back and not verdict.problems
            else ()
        )
        if verdict.trunk:
            setting = f"evidenceBranches: [{spell_value(verdict.trunk)}] in {project.files[CONFIG]}"
            ways_on.append(WayOn("Or, for experiments, set", setting))
    elif not verdict.problems:
        ways_on = [
            WayOn(
                "Mend the evidence, then", command(project.location, 'defer --clear --reason "..."')
            )
        ]
    if verdict.notes:
        yield from (BLANK, *(line(say(note, project.location), indent=2) for note in verdict.notes))
    if ways_on:
        yield from (BLANK, *steps(ways_on))
