"""What would keep a pass from being attested here, or from counting where the data is not."""

from collections.abc import Iterator

from phasegate_hooks.attestations import signatures
from phasegate_hooks.attestations.signatures import Signers
from phasegate_hooks.contract.layout import CONFIG, SIGNERS_FILE
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.project.clone import clone_settings
from phasegate_hooks.project.evidence_history import malformed_signers
from phasegate_hooks.project.gate import coverage_of
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace


def signing(project: Project) -> Iterator[Reason]:
    """Nothing is signed to find out, since that could ask for a passphrase or a touch."""
    repo, file = project.subject.repo, project.path(SIGNERS_FILE)
    signers, key = Signers.of(project.subject, project.root), signatures.signing_key(repo)
    if not project.settings.attestations:
        if signers.are_required:
            yield Why.SIGNERS_IDLE(file=file, config=project.files[CONFIG])
    elif problems := [*malformed_signers(project)]:
        yield from (Why.FILE_INVALID(problem=problem) for problem in problems)
    elif (key or signers.are_required) and not signatures.has_program():
        yield Why.NO_SSH_KEYGEN()
    elif clone_settings(project).mode == "validate":
        return
    elif not key:
        if signers.are_required:
            yield Why.NO_SIGNING_KEY(file=file)
    elif isinstance(key, str) or key.exists():
        public = signatures.public_half(key)
        if public and not signers.admits(public):
            yield Why.KEY_NOT_LISTED(file=file)
        elif public and signers.bars_namespace(public):
            yield Why.KEY_FOR_GIT_ALONE(file=file)
    else:
        yield Why.SIGNING_KEY_ABSENT(path=key)


def unattested(workspace: Workspace, project: Project) -> Iterator[Reason]:
    """Among the claimed checks that read ignored data. The others run anywhere."""
    signers = Signers.of(project.subject, project.root)
    if not project.settings.attestations or (signers.are_required and not signatures.has_program()):
        return
    coverage = coverage_of(workspace, project)
    claimed = [phase.id for phase in coverage.plan.flow.through(project.declared)]
    objections: dict[str, Reason] = {}
    for check in (check for check in coverage.attestable if check.phase in claimed):
        missing = coverage.missing(check)
        needs_data = missing or any(it.is_data for it in coverage.manifests.of(check))
        if needs_data and (objection := coverage.match(check, missing).objection):
            objections[check.label] = objection
    if objections:
        yield Why.CLAIM_UNATTESTED(names=[*objections], why=next(iter(objections.values())))
