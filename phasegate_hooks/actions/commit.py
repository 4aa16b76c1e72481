"""Gating and committing the transitions, evidence and reviews that are on disk and not in HEAD."""

from typing import NamedTuple

from phasegate_hooks.actions.transition import StateWriter, Transition, Written
from phasegate_hooks.contract.errors import WayOn
from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.state import Entry
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.gate import Verdict, judge, publishable
from phasegate_hooks.project.messages import pending_message
from phasegate_hooks.project.validation import refusal, validate
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import new_entries
from phasegate_hooks.rules.occasion import Change, Occasion, Options


class Committed(NamedTuple):
    transition: Transition
    verdict: Verdict | None = None
    commit: str | None = None


def commit(workspace: Workspace, root: str, options: Options) -> Committed:
    writer = StateWriter(workspace, root)
    typed = workspace.repo.as_typed(writer.on_disk.files[STATE])
    instead = WayOn("Or stage the state, to commit with your work", f"git add {typed}")
    head = writer.require_committable(instead)
    on_disk, before = writer.on_disk, workspace.at(head, root)
    if on_disk.has_state and not on_disk.state:
        raise refusal(on_disk)
    state, files = on_disk.state, writer.pending_files()
    data = writer.data if state and state != before.state else None
    if not data and not files:
        return Committed(Transition(on_disk, state))
    changed = {**files, on_disk.files[STATE]: data} if data else files
    subject = Tree.judged(workspace.repo, head).with_files(changed)
    validation = validate(workspace, subject, [head], [root])[root]
    project = validation.project
    if not (is_forward := validation.moves_forward()):
        validation = validation.forgiving(before)
    change = Change(affects_project=is_forward, moves_forward=is_forward)
    verdict = judge(workspace, validation, Occasion.ADVANCE, options, change)
    known = before.state.history if before.state else ()
    pending = new_entries(state.history, known) if state else []
    if state and not state.history and not before.has_state:
        pending = [Entry(None, state.declared, "")]  # A first state may come without an entry.
    evaluation = verdict.evaluation
    if verdict.blocks or not (pending or files):
        return Committed(Transition(project, state, evaluation=evaluation), verdict)
    if not (data and pending):
        oid = writer.commit_files(files, pending_message(project.settings.commit_prefix, root))
        return Committed(Transition(project, state), verdict, oid)
    is_proven = evaluation and not evaluation.blockers
    proof = publishable(project, evaluation.evidence[-1]) if evaluation and is_proven else None
    oid = writer.commit(project, data, pending, proof, files)
    written = [Written(entry, oid) for entry in pending]
    return Committed(Transition(project, state, written, evaluation), verdict, oid)
