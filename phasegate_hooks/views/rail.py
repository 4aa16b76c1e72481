"""The row of phases, with the declared and the evidenced one."""

from typing import Literal, NamedTuple

from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.results import Evaluation
from phasegate_hooks.project.project import Project
from phasegate_hooks.rules.evaluation import unproven
from phasegate_hooks.rules.verdict import is_fresh_start
from phasegate_hooks.views.terminal import Line, Span

Kind = Literal["done", "failing", "unavailable", "in review", "unproven", "in progress", "ahead"]
MARKS: dict[Kind, Span] = {
    "done": Span("✓", "green"),
    "failing": Span("✗", "red"),
    "unavailable": Span("?", "cyan"),
    "in review": Span("…", "yellow"),
    "unproven": Span("·", "yellow"),
    "in progress": Span("→", "cyan"),
    "ahead": Span("", "dim"),
}


class RailPhase(NamedTuple):
    phase: Phase
    kind: Kind
    is_declared: bool

    @property
    def mark(self) -> str:
        return MARKS[self.kind].text


def gap_of(project: Project, evaluation: Evaluation) -> tuple[Phase, ...]:
    """The phases that are claimed and not proven. A starting point is no claim."""
    flow, state = project.flow, project.state
    return unproven(flow, evaluation) if flow and state and not is_fresh_start(flow, state) else ()


def rail_phases(
    project: Project, evaluation: Evaluation | None, *, refused: bool = False
) -> list[RailPhase]:
    """`refused` marks the next phase as failing, since it has just been asked for."""
    assert project.flow
    if not evaluation:
        claimed = project.flow.through(project.declared)
        return [
            RailPhase(p, "unproven" if p in claimed else "ahead", p.id == project.declared)
            for p in project.flow.phases
        ]
    done, gap = project.flow.through(evaluation.evidenced), gap_of(project, evaluation)

    def kind(phase: Phase) -> Kind:
        if phase.id == evaluation.next and evaluation.is_unavailable and (gap or refused):
            return "unavailable"
        if phase.id == evaluation.next and evaluation.awaits_review:
            return "in review"
        if phase.id == evaluation.next:
            return "failing" if gap or refused else "in progress"
        return "done" if phase in done else "unproven" if phase in gap else "ahead"

    return [RailPhase(p, kind(p), p.id == evaluation.declared) for p in project.flow.phases]


def rail(project: Project, evaluation: Evaluation, *, refused: bool = False) -> Line:
    def span(item: RailPhase) -> Span:
        mark, style = MARKS[item.kind]
        if item.is_declared:
            return Span(f"[{item.phase.id}]{mark}", f"bold {style}")
        return Span(f"{item.phase.id} {mark}".rstrip(), style)

    return Line(tuple(map(span, rail_phases(project, evaluation, refused=refused))), 2, "spans")
