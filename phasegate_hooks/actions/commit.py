"""Gating and committing the transitions that state.json holds and HEAD lacks."""

from typing import NamedTuple

from phasegate_hooks.actions.transition import StateWriter, Transition, Written
from phasegate_hooks.contract.errors import Step
from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.state import Entry
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.gate import Verdict, judge
from phasegate_hooks.project.validation import refusal, validate
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import new_entries
from phasegate_hooks.rules.plan import Change, Occasion, Options


class Committed(NamedTuple):
    transition: Transition
    verdict: Verdict | None = None


def commit(workspace: Workspace, root: str, options: Options) -> Committed:
    writer = StateWriter(workspace, root)
    typed = workspace.repo.as_typed(writer.on_disk.files[STATE])
    instead = Step("Or stage the state, to commit with your work", f"git add {typed}")
    head = writer.require_committable(instead)
    on_disk, before = writer.on_disk, workspace.at(head, root)
    if on_disk.has_state and not on_disk.state:
        raise refusal(on_disk)
    if not (state := on_disk.state) or not writer.data or state == before.state:
        return Committed(Transition(on_disk, state))
    subject = Tree.judged(workspace.repo, head).with_file(on_disk.files[STATE], writer.data)
    validation = validate(workspace, subject, [head], [root])[root]
    project = validation.project
    if not (is_forward := validation.moves_forward()):
        validation = validation.forgiving(before)
    change = Change(affects_project=is_forward, moves_forward=is_forward)
    verdict = judge(workspace, validation, Occasion.ADVANCE, options, change)
    pending = new_entries(state.history, before.state.history if before.state else ())
    if not state.history and not before.has_state:
        pending = [Entry(None, state.declared, "")]  # A first state may come without an entry.
    if verdict.blocks or not pending:
        return Committed(Transition(project, state, evaluation=verdict.evaluation), verdict)
    evaluation = verdict.evaluation
    proof = evaluation.evidence[-1] if evaluation and not evaluation.blockers else None
    oid = writer.commit(project, writer.data, pending, proof)
    written = [Written(entry, oid) for entry in pending]
    return Committed(Transition(project, state, written, evaluation), verdict)
