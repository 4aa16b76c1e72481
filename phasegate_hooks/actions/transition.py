"""What `advance`, `defer` and `commit` share: where a transition starts, and writing it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.actions.partial_commit import Files, commit_files, stage_files
from phasegate_hooks.basics.paths import is_within
from phasegate_hooks.contract.errors import Code, RefusalError, WayOn
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import ATTESTING, FOLDER, PHASES, REVIEWS_FOLDER, STATE
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Evaluation, PhaseEvidence
from phasegate_hooks.contract.state import Entry, State
from phasegate_hooks.git import conflicts, porcelain
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.inputs.documents import parse_document
from phasegate_hooks.project.gate import evaluate_files
from phasegate_hooks.project.messages import commit_message
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.state_file import StateFile, conflict
from phasegate_hooks.project.validation import file_problems, refusal
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import new_entries
from phasegate_hooks.rules.occasion import Occasion, Options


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

    def require_committable(self, *instead: WayOn | Reason) -> Commit:
        if not self.head:
            raise _nothing_committed(self.on_disk, *instead)
        porcelain.require_committable(self._repo, self._file.path, *instead)
        return self.head

    def staged_state(self) -> State | None:
        path = self._file.path
        if not (blob := conflicts.staged_blobs(self._repo, path).get(0)):
            return None
        data = self._repo.objects.read(blob)
        state: State | None = parse_document(
            self._workspace.repo.store, STATE, path, data, blob
        ).value
        return state

    def committed_project(self) -> Project:
        """HEAD's, for a commit that leaves the state alone."""
        self.require_committable()
        project = self._workspace.at_head(self.on_disk.root)
        if not project or not project.exists:
            raise _nothing_committed(self.on_disk)
        return project

    def pending_files(self) -> Files:
        """The evidence and reviews on disk that differ from HEAD's, as a crash leaves them."""
        assert self.head
        places = [*map(self.on_disk.path, ATTESTING)]
        if not any(map(self.on_disk.subject.exists, places)):
            return {}
        differing = Disk(self._repo).compare(self.head.tree, with_untracked=True).all
        paths = (path for path in differing if any(is_within(path, place) for place in places))
        found = {path: self._file.read(path) for path in sorted(paths) if path[-8:] != ".partial"}
        # A signature is written first, and is nothing without its file.
        return {
            path: data
            for path, data in found.items()
            if data is not None and self.on_disk.subject.exists(path.removesuffix(".sig"))
        }

    def require_no_review_pending(self) -> None:
        folder = self.on_disk.path(REVIEWS_FOLDER)
        for path in self.pending_files():
            if is_within(path, folder) and path.endswith(".json"):
                raise RefusalError(Code.WRITE_CONFLICT, Why.REVIEW_PENDING(path=path))
        for signature in (self._repo.root / folder).glob("*.json.sig"):
            if not signature.with_suffix("").exists() and not self._is_committed(signature):
                signature.unlink()

    def stage(self, state: State) -> None:
        self._workspace.progress.staging(data := state.to_bytes())
        self.stage_files({self._file.path: data})
        self.data = data

    def stage_files(self, files: Files) -> None:
        stage_files(self._file, files, self._before(files))

    def commit(
        self,
        project: Project,
        data: bytes,
        entries: Sequence[Entry],
        proof: PhaseEvidence | None,
        evidence: Files | None = None,
    ) -> str:
        """Commit HEAD plus `data` as the state. It is written last, after what it rests on."""
        flow = project.flow or Flow(())
        message = commit_message(project.settings.commit_prefix, flow, entries, proof, project.root)
        oid = self.commit_files({**(evidence or {}), self._file.path: data}, message)
        self.data = data
        return oid

    def commit_files(self, files: Files, message: str) -> str:
        assert self.head
        self.head = commit_files(self._file, self.head, files, self._before(files), message)
        return self.head.oid

    def write(
        self,
        project: Project,
        state: State,
        proof: PhaseEvidence | None = None,
        evidence: Files | None = None,
    ) -> Written:
        """Put the state's last entry on record: in a commit if `project` is HEAD's."""
        entry = state.history[-1]
        if project is self.on_disk:
            self.stage(state)
            return Written(entry, None, self._repo.operation_in_progress())
        return Written(entry, self.commit(project, state.to_bytes(), [entry], proof, evidence))

    def _before(self, files: Files) -> Files:
        return {p: self.data if p == self._file.path else self._file.read(p) for p in files}

    def _is_committed(self, file: Path) -> bool:
        path = file.relative_to(self._repo.root).as_posix()
        return bool(self.head and Tree.of(self._repo, self.head).exists(path))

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
                WayOn("See them, then commit or undo them", f"git status -vv -- {typed}"),
            )


def evaluation_after(workspace: Workspace, before: Project, options: Options) -> Evaluation | None:
    """For a transition that needed no evidence. None where the files allow no evaluation."""
    committed = workspace.at_head(before.root) if isinstance(before.subject, Tree) else None
    project = committed or workspace.on_disk(before.root)
    if file_problems(project):
        return None
    return evaluate_files(workspace, project, Occasion.ADVANCE, options)


def _nothing_committed(project: Project, *instead: WayOn | Reason) -> GitError:
    files = project.subject.repo.as_typed(project.path(FOLDER), project.path("work"))
    return GitError(
        "a transition is judged on HEAD, which does not hold this project's files yet",
        WayOn("Commit them first", f"git add {files} && git commit"),
        *instead,
    )
