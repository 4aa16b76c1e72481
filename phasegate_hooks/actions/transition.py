"""What `advance`, `defer` and `commit` share: where a transition starts, and writing it."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from phasegate_hooks.contract.errors import Code, RefusalError, Step
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import FOLDER, PHASES, STATE
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Evaluation, PhaseEvidence
from phasegate_hooks.contract.state import Entry, State
from phasegate_hooks.evidence.environment import RECEIPT
from phasegate_hooks.git import conflicts, porcelain
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.gate import (
    evaluate_files,
    receipt,
)
from phasegate_hooks.project.messages import commit_message
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.state_file import StateFile, conflict
from phasegate_hooks.project.validation import file_problems, refusal
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import new_entries
from phasegate_hooks.rules.plan import Occasion, Options


class Written(NamedTuple):
    entry: Entry
    commit: str | None
    """None if it is only staged, or would only be made."""
    operation: str | None = None
    """Of one that is staged: the merge, rebase or the like that is in progress."""


class Transition(NamedTuple):
    project: Project
    """As it was before."""
    state: State | None
    """As it is now."""
    written: Sequence[Written] = ()
    evaluation: Evaluation | None = None


class StateWriter:
    def __init__(self, workspace: Workspace, root: str) -> None:
        self._workspace = workspace
        self._repo = workspace.repo
        self.head = self._repo.head()
        self._file = StateFile(workspace.on_disk(root))
        self.data = self._file.read()
        self.on_disk = workspace.on_disk(root)
        if self.data != self._file.read():
            raise conflict(f"{self._file.path} changed meanwhile")

    def starting_point(self, *, commit: bool, instead: Reason) -> Project:
        """The project that a new transition starts from: HEAD's, or else the working tree's."""
        on_disk = self.on_disk
        if commit:
            self.require_committable(instead)
        if not on_disk.has_readable_settings or (on_disk.has_state and not on_disk.state):
            raise refusal(on_disk)
        if not commit:
            return on_disk
        assert self.head
        project = self._workspace.load(Tree.judged(self._repo, self.head), on_disk.root)
        if project.files != on_disk.files or (
            on_disk.subject.exists(on_disk.files[PHASES])
            and not project.subject.exists(project.files[PHASES])
        ):
            raise _nothing_committed(self.on_disk, instead)
        self._require_nothing_pending(project)
        return project

    def require_committable(self, instead: Step | Reason) -> Commit:
        if not self.head:
            raise _nothing_committed(self.on_disk, instead)
        porcelain.require_committable(self._repo, self._file.path, instead)
        return self.head

    def staged_state(self) -> State | None:
        path = self._file.path
        if not (blob := conflicts.staged_blobs(self._repo, path).get(0)):
            return None
        data = self._repo.objects.read(blob)
        state: State | None = self._workspace.documents.parse(STATE, path, data, blob).value
        return state

    def stage(self, state: State) -> None:
        self._workspace.progress.staging(data := state.to_bytes())
        with self._file.locked():
            self._replace_file(data)
            try:
                porcelain.stage(self._repo, self._file.path)
            except GitError:
                self._file.replace(data, self.data)
                raise
            self.data = data

    def commit(
        self, project: Project, data: bytes, entries: Sequence[Entry], proof: PhaseEvidence | None
    ) -> str:
        """Commit HEAD plus `data` as the state. If git fails, the file goes back to how it was."""
        assert self.head
        path = self._file.path
        flow = project.flow or Flow(())
        message = commit_message(project.settings.commit_prefix, flow, entries, proof, project.root)
        planned = Tree.of(self._repo, self.head).with_file(path, data)
        env = {RECEIPT: receipt(self.head, self._workspace.load(planned, project.root))}
        with self._file.locked():
            if self._repo.head() != self.head:
                raise conflict("HEAD moved meanwhile")
            self._replace_file(data)
            # Ctrl-C would kill a `cat-file` that is running, and undoing the write needs one.
            self._repo.objects.close()
            try:
                complaint = porcelain.commit_only(self._repo, path, message, env)
            except (GitError, OSError) as error:
                complaint = str(error)
            head = self._repo.commit("HEAD")
            # git can fail after it has made the commit, and then the file must stay.
            if complaint and Tree.of(self._repo, head).blob_id(path) != planned.blob_id(path):
                raise self._undone(data, complaint)
        self.head, self.data = head, data
        return head.oid

    def write(self, project: Project, state: State, proof: PhaseEvidence | None = None) -> Written:
        """Put the state's last entry on record: in a commit if `project` is HEAD's."""
        entry = state.history[-1]
        if project is self.on_disk:
            self.stage(state)
            return Written(entry, None, self._repo.operation_in_progress())
        return Written(entry, self.commit(project, state.to_bytes(), [entry], proof))

    def _replace_file(self, data: bytes) -> None:
        if (lock := self._repo.git_dir / "index.lock").exists():
            raise GitError(
                "another git command is running, or one was killed and left its lock",
                Step("If none is running, delete it", f"rm {shlex.quote(str(lock))}"),
            )
        self._file.replace(self.data, data)

    def _undone(self, data: bytes, complaint: str) -> GitError:
        path = self._file.path
        try:
            self._file.replace(data, self.data)
        except (RefusalError, OSError):
            return GitError(Why.STATE_NOT_PUT_BACK(path=path, complaint=complaint))
        message = f"git did not commit, and {path} is as it was"
        return GitError(
            f"{message}:\n{complaint}", Step("Mend that and try again; see", "git status")
        )

    def _require_nothing_pending(self, project: Project) -> None:
        path = self._file.path
        known = project.state.history if project.state else ()
        state = self.on_disk.state
        if state and (new_entries(state.history, known) or not project.has_state):
            raise RefusalError(Code.WRITE_CONFLICT, Why.TRANSITIONS_PENDING(path=path))
        staged = self.staged_state()
        if state != project.state or (staged and new_entries(staged.history, known)):
            typed = self._repo.as_typed(path)
            raise RefusalError(
                Code.WRITE_CONFLICT,
                f"{path} has changes that are not committed",
                Step("See them, then commit or undo them", f"git status -vv -- {typed}"),
            )


def evaluation_after(workspace: Workspace, before: Project, options: Options) -> Evaluation | None:
    """For a transition that needed no evidence. None where the files allow no evaluation."""
    committed = workspace.at_head(before.root) if isinstance(before.subject, Tree) else None
    project = committed or workspace.on_disk(before.root)
    if file_problems(project):
        return None
    return evaluate_files(workspace, project, Occasion.ADVANCE, options)


def _nothing_committed(project: Project, instead: Step | Reason) -> GitError:
    files = project.subject.repo.as_typed(project.path(FOLDER), project.path("work"))
    return GitError(
        "a transition is judged on HEAD, which does not hold this project's files yet",
        Step("Commit them first", f"git add {files} && git commit"),
        instead,
    )
