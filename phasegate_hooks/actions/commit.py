"""Gating and committing the transitions that state.json holds and HEAD lacks."""

from typing import NamedTuple

from phasegate_hooks.actions.recording import Recorded, Recorder, Transition
from phasegate_hooks.contract.errors import Step
from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.state import Entry
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.gate import Terms, Verdict, has_advanced, judge
from phasegate_hooks.project.validation import forgiving, validate
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import new_entries


class Committed(NamedTuple):
    transition: Transition
    verdict: Verdict | None = None


def commit(workspace: Workspace, root: str, options: Options) -> Committed:
    recorder = Recorder(workspace, root)
    instead = Step("Or stage the state, to commit with your work", "git add .dsh-ml-phase")
    head = recorder.require_committable(instead)
    on_disk, before = recorder.on_disk, workspace.at(head, root)
    if on_disk.has_state and not on_disk.state:
        raise on_disk.refusal(on_disk.problems)
    if not (state := on_disk.state) or not recorder.data or state == before.state:
        return Committed(Transition(on_disk, state))
    subject = Tree.of(workspace.repo, head).with_file(on_disk.files[STATE], recorder.data)
    case = validate(workspace, subject, [head], [root])[root]
    project = case.project
    is_forward = has_advanced(project, case.befores)
    terms = Terms(options, run_evidence=is_forward)
    verdict = judge(workspace, case if is_forward else forgiving(case, before), terms)
    pending = new_entries(state.history, before.state.history if before.state else ())
    if not state.history and not before.has_state:
        pending = [Entry(None, state.declared, "")]  # A first state may come without an entry.
    if verdict.blocks or not pending:
        return Committed(Transition(project, state, evaluation=verdict.evaluation), verdict)
    evaluation = verdict.evaluation
    proof = evaluation.evidence[-1] if evaluation and not evaluation.blockers else None
    oid = recorder.commit(project, recorder.data, pending, proof)
    recorded = [Recorded(entry, oid) for entry in pending]
    return Committed(Transition(project, state, recorded, evaluation), verdict)
