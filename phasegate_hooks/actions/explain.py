"""The repair packet: what fails, since when, and what mended it before."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from phasegate_hooks.actions.bisect import Bisection, bisect, passes_at
from phasegate_hooks.actions.validate import validate
from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.results import Blocker, CheckRun, Evaluation
from phasegate_hooks.evidence.ledger import Ledger, Record, Scene
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace


class EarlierFailure(NamedTuple):
    at: str
    words: str
    ended_at: str
    ended_by: list[str] | None
    """The files that changed before it passed again. None if that can no longer be told."""


class Past(NamedTuple):
    """What is known about how a failing check got here."""

    already_failing: bool | None
    """On the commit before this change. None if there is none, or it lacks the check."""
    last_pass: Record | None
    changed: list[str] | None
    earlier_failures: list[EarlierFailure]
    ledger_damaged: bool
    flaky: bool
    bisection: Bisection | None


class Repair(NamedTuple):
    blocker: Blocker
    pitfalls: Sequence[str]
    command: str
    run: CheckRun | None = None
    past: Past | None = None


class Packet(NamedTuple):
    project: Project
    problems: Sequence[Problem]
    evaluation: Evaluation | None
    repairs: list[Repair]


def explain(
    workspace: Workspace,
    project: Project,
    options: Options,
    *,
    search: bool = False,
) -> Packet:
    """Like `status`, it goes past the declared phase: a refused advance needs explaining too."""
    problems, evaluation = validate(workspace, project).problems, None
    if project.flow and not project.problems:
        evaluation = workspace.evaluate(project, project.flow.phases, options)
    return packet(workspace, project, problems, evaluation, options, search=search)


def packet(
    workspace: Workspace,
    project: Project,
    problems: Sequence[Problem],
    evaluation: Evaluation | None,
    options: Options,
    *,
    search: bool = False,
) -> Packet:
    repairs = []
    for blocker in evaluation.blockers if evaluation else ():
        assert evaluation
        pitfalls, option = evaluation.evidence[-1].phase.pitfalls, project.subject.option
        if run := evaluation.run_of(blocker):
            past = _past(workspace, project, blocker, options, search=search)
            command = project.command("run", option, blocker.check)
            repairs.append(Repair(blocker, pitfalls, command, run, past))
        else:
            repairs.append(Repair(blocker, pitfalls, project.command("status", option)))
    return Packet(project, problems, evaluation, repairs)


def _past(
    workspace: Workspace, project: Project, blocker: Blocker, options: Options, *, search: bool
) -> Past:
    repo, prefix = workspace.repo, blocker.check
    records, damaged = Ledger(repo, project.root).read(prefix)
    base = _base(project)
    passed_before = passes_at(workspace, base, project.root, prefix, options) if base else None
    last_pass = next((record for record in reversed(records) if record.passed), None)
    scene = last_pass.scene if last_pass else None
    if not scene and base and passed_before and records:
        scene = records[-1].scene._replace(tree=base.tree, overlay={})
    verdicts = {(record.fingerprint, record.passed) for record in records if record.fingerprint}
    return Past(
        already_failing=None if passed_before is None else not passed_before,
        last_pass=last_pass,
        changed=_changes(project, scene, records[-1].scene) if scene else None,
        earlier_failures=list(_earlier_failures(project, records))[::-1],
        ledger_damaged=damaged,
        flaky=any((key, not passed) in verdicts for key, passed in verdicts),
        bisection=(
            bisect(workspace, project, blocker, [r.commit for r in records if r.passed], options)
            if search
            else None
        ),
    )


def _changes(project: Project, earlier: Scene, later: Scene) -> list[str] | None:
    """Every transition changes the state, and that is never what broke or mended a check."""
    paths = earlier.changes_to(later, project.subject.repo)
    return paths and [path for path in paths if path != project.files[STATE]]


def _base(project: Project) -> Commit | None:
    """The commit that the subject is a change to."""
    subject, repo = project.subject, project.subject.repo
    if isinstance(subject, Tree) and subject.commit:
        return next(iter(walks.parents(repo, repo.commit(subject.commit))), None)
    return repo.head()


def _earlier_failures(project: Project, records: list[Record]) -> Iterator[EarlierFailure]:
    streaks = [list(streak) for _, streak in groupby(records, lambda record: record.passed)]
    for failures, (mended, *_) in pairwise(streaks):
        if mended.passed:
            ended_by = _changes(project, failures[-1].scene, mended.scene)
            yield EarlierFailure(failures[0].at, failures[-1].words, mended.at, ended_by)
