"""Committing what has passed here, so that it counts where the data is not."""

from collections.abc import Sequence
from typing import NamedTuple

from phasegate_hooks.actions.attesting_results import AttestedResults
from phasegate_hooks.actions.partial_commit import Files
from phasegate_hooks.actions.signing import Signer
from phasegate_hooks.actions.transition import StateWriter
from phasegate_hooks.attestations.archive import malformed
from phasegate_hooks.attestations.signatures import Signers
from phasegate_hooks.basics.text import one_line
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import SIGNERS_FILE
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Draft, PhaseEvidence
from phasegate_hooks.git import walks
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.evidence_history import (
    malformed_signers,
    signers_kept,
    signers_message,
    was_listed_before,
)
from phasegate_hooks.project.gate import plan_for, publishable
from phasegate_hooks.project.gathering import gather
from phasegate_hooks.project.messages import attest_message
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import refusal, well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Change, Occasion, Options
from phasegate_hooks.rules.results import ResultMove


class Attesting(NamedTuple):
    project: Project
    phase: str
    evidence: Sequence[PhaseEvidence]
    written: Sequence[Draft]
    commit: str | None
    signers_commit: str | None
    """The commit that signs a changed list of signers."""
    explained: Sequence[ResultMove] = ()
    """What the reason was put on record for."""
    notes: Sequence[Reason] = ()

    @property
    def ok(self) -> bool:
        return all(phase.passed for phase in self.evidence)


def attest(
    workspace: Workspace, root: str, phase: str | None, options: Options, reason: str | None = None
) -> Attesting:
    writer = StateWriter(workspace, root)
    project = attesting_project(writer)
    flow = well_formed_flow(project)
    if (phase := phase or project.declared or flow.ids[0]) not in flow.ids:
        raise RefusalError(Code.INVALID_TRANSITION, Why.UNKNOWN_PHASE(to=phase, known=flow.ids))
    signers_commit = None
    if files := _signed_list(workspace, project, writer.on_disk):
        message = attest_message(project.settings.commit_prefix, None, (), project.root)
        signers_commit = writer.commit_files(files, message)
        project = workspace.at_head(root) or project
    plan = plan_for(project, Occasion.ATTEST, options, Change(through=phase))
    results = AttestedResults(project, [*gather(project.subject, root, plan, workspace.progress)])
    if not (reason := one_line(reason or "")).strip("."):
        results.refuse_moves()
    evidence, signer = results.evidence, Signer(project)
    signer.at = results.time()
    drafts = [it for found in evidence for it in publishable(project, found).drafts if it.is_steady]
    files = results.entry(reason, signer.at) if results.moves else {}
    commit = None
    if files := {**files, **signer.attestations(drafts, project.id)}:
        prefix, given = project.settings.commit_prefix, reason if results.moves else ""
        message = attest_message(prefix, phase, drafts, project.root, given)
        commit = writer.commit_files(files, message)
    notes = [Why.REASON_NOT_NEEDED()] if reason and not results.moves else []
    return Attesting(project, phase, evidence, drafts, commit, signers_commit, results.moves, notes)


def attesting_project(writer: StateWriter) -> Project:
    """HEAD's, which must have attestations on."""
    project = writer.committed_project()
    if project.has_readable_settings and not project.settings.attestations:
        raise RefusalError(Code.CONFIG_INVALID, Why.ATTESTATIONS_OFF(label=project.subject.label))
    # A damaged attestation is made anew. One from a later release is sound, and must stay.
    unreadable = malformed(project.subject, project.root)
    if newer := [problem for problem in unreadable if problem.needs_newer_release]:
        raise refusal(project, newer)
    return project


def _signed_list(workspace: Workspace, project: Project, on_disk: Project) -> Files:
    """The list of signers with its signature, if the working tree or HEAD has changed it."""
    repo, path = workspace.repo, project.path(SIGNERS_FILE)
    head, wanted = repo.commit("HEAD"), Signers.of(on_disk.subject, project.root)
    if problems := list(malformed_signers(on_disk)):
        raise refusal(on_disk, problems)
    current, base = Signers.of(project.subject, project.root), head
    # A change that was committed past the hooks is signed against the list before it.
    for commit in walks.last_changes(repo, head, path, 1):
        for parent in walks.parents(repo, commit)[:1]:
            is_unsigned = any(
                signers_kept(parent, project.root, workspace.at(commit, project.root))
            )
            if is_unsigned and any(signers_kept(parent, project.root, project)):
                current, base = Signers.of(Tree.of(repo, parent), project.root), parent
    if wanted.text is None or wanted.text == current.text:
        return {}
    if current.are_required and was_listed_before(project, base, wanted):
        raise RefusalError(Code.INVALID_TRANSITION, Why.SIGNERS_REPLAYED())
    message = signers_message(project.id, wanted)
    (signature,) = (signer := Signer(project, current)).signatures([message])
    signer.require_namespace(wanted, message, signature)
    signed = {f"{path}.sig": signature} if signature else {}
    return {**signed, path: (repo.root / path).read_bytes()}
