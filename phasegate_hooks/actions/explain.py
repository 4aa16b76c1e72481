"""What fails, since when, and what mended it before."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from phasegate_hooks.actions.bisect import Bisection, bisect, passes_at
from phasegate_hooks.actions.validate import validate
from phasegate_hooks.checkout.budgets import TooLargeError
from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.results import Blocker, CheckRun, Evaluation
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.project.gate import evaluate_files
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Occasion, Options
from phasegate_hooks.running.ledger import Attempt, FileVersions, Ledger


class EarlierFailure(NamedTuple):
    at: str
    last_line: str
    ended_at: str
    ended_by: list[str] | None
    """The files that changed before it passed again. None if that can no longer be told."""


class CheckHistory(NamedTuple):
    """What is known about how a failing check got here."""

    already_failing: bool | None
    """On the commit before this change. None if there is none, or it lacks the check."""
    last_pass: Attempt | None
    changed: list[str] | None
    earlier_failures: list[EarlierFailure]
    ledger_damaged: bool
    flaky: bool
    bisection: Bisection | None
    past_not_run: Reason | None


class ExplainedBlocker(NamedTuple):
    blocker: Blocker
    run: CheckRun | None
    history: CheckHistory | None


class Explanation(NamedTuple):
    project: Project
    problems: Sequence[Problem]
    evaluation: Evaluation | None
    blockers: list[ExplainedBlocker]


def explain(
    workspace: Workspace, project: Project, options: Options, *, search: bool = False
) -> Explanation:
    """Like `status`, it goes past the declared phase: a refused advance needs explaining too."""
    validation, evaluation = validate(workspace, project), None
    if validation.is_well_formed:
        evaluation = evaluate_files(workspace, project, Occasion.LOOK, options)
    return explanation(workspace, project, validation.problems, evaluation, options, search=search)


def explanation(
    workspace: Workspace,
    project: Project,
    problems: Sequence[Problem],
    evaluation: Evaluation | None,
    options: Options,
    *,
    search: bool = False,
) -> Explanation:
    blockers = []
    for blocker in evaluation.blockers if evaluation else ():
        run = evaluation.run_of(blocker) if evaluation else None
        history = (
            _history(workspace, project, blocker, options, search=search)
            if run and not (run.absence or run.objection)
            else None
        )
        blockers.append(ExplainedBlocker(blocker, run, history))
    return Explanation(project, problems, evaluation, blockers)


def _history(
    workspace: Workspace, project: Project, blocker: Blocker, options: Options, *, search: bool
) -> CheckHistory:
    repo, prefix = workspace.repo, blocker.check
    attempts = Ledger(repo, project.root).read(prefix)
    base = _base(project)
    passed_before = bisection = past_not_run = None
    try:
        passed_before = passes_at(workspace, base, project.root, prefix, options) if base else None
        passed_on = [attempt.commit for attempt in attempts if attempt.passed]
        bisection = bisect(workspace, project, blocker, passed_on, options) if search else None
    except TooLargeError as error:
        past_not_run = error.why
    last_pass = next((attempt for attempt in reversed(attempts) if attempt.passed), None)
    files = last_pass.files if last_pass else None
    if not files and base and passed_before and attempts:
        files = attempts[-1].files._replace(tree=base.tree, overlay={})
    verdicts = {
        (attempt.fingerprint, attempt.passed) for attempt in attempts if attempt.fingerprint
    }
    return CheckHistory(
        already_failing=None if passed_before is None else not passed_before,
        last_pass=last_pass,
        changed=_changes(project, files, attempts[-1].files) if files else None,
        earlier_failures=list(_earlier_failures(project, attempts))[::-1],
        # The check has just run, so it has an attempt unless nothing can be kept.
        ledger_damaged=not attempts,
        flaky=any((key, not passed) in verdicts for key, passed in verdicts),
        bisection=bisection,
        past_not_run=past_not_run,
    )


def _changes(project: Project, earlier: FileVersions, later: FileVersions) -> list[str] | None:
    """Every transition changes the state, and that is never what broke or mended a check."""
    paths = earlier.changes_to(later, project.subject.repo)
    return paths and [path for path in paths if path != project.files[STATE]]


def _base(project: Project) -> Commit | None:
    """The commit that the subject is a change to."""
    subject, repo = project.subject, project.subject.repo
    if subject.commit:
        return next(iter(walks.parents(repo, repo.commit(subject.commit))), None)
    return repo.head()


def _earlier_failures(project: Project, attempts: list[Attempt]) -> Iterator[EarlierFailure]:
    streaks = [list(streak) for _, streak in groupby(attempts, lambda attempt: attempt.passed)]
    for failures, (mended, *_) in pairwise(streaks):
        if mended.passed:
            ended_by = _changes(project, failures[-1].files, mended.files)
            yield EarlierFailure(failures[0].at, failures[-1].last_line, mended.at, ended_by)
