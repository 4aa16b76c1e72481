"""Everything that a reviewer's report shows."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from phasegate_hooks.actions.log import Logged, log
from phasegate_hooks.actions.reporting import changes, figures
from phasegate_hooks.actions.reporting.changes import DataChange, MovedBars
from phasegate_hooks.actions.reporting.figures import Figure, Reading
from phasegate_hooks.actions.reporting.rounds import Reviewing, reviewing
from phasegate_hooks.actions.reporting.side import CheckEvidence, Side
from phasegate_hooks.actions.validate import validate
from phasegate_hooks.actions.verify import change_over, validate_range
from phasegate_hooks.attestations.signatures import Signers
from phasegate_hooks.contract.errors import Problem
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Absence, Artifact, CheckRun, Evaluation
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.contract.state import Entry, now, parse_time
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.lineage.records import run_records
from phasegate_hooks.project.edits import CriteriaEdit, criteria_paths, edits
from phasegate_hooks.project.gate import (
    defer_lapse,
    evaluate_files,
    publishable,
    standing_rejection,
    unattested_moves,
)
from phasegate_hooks.project.history import successions
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import Validation, file_problems, well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.evaluation import blockers_in
from phasegate_hooks.rules.occasion import Change, Occasion, Options
from phasegate_hooks.rules.verdict import Outcome, decide

MOST_TRENDS = 12


class ReportRequest(NamedTuple):
    options: Options
    run_evidence: bool = True
    with_trends: bool = False


class ProjectReport(NamedTuple):
    """Of a project whose files cannot be read, it has only the problems."""

    title: str
    project: Project
    head: str | None
    base: str | None
    """Where the range starts. Without one, the report is on the whole history."""
    at: str
    problems: Sequence[Problem]
    warnings: Sequence[Problem]
    outcome: Outcome
    is_readable: bool
    evaluation: Evaluation | None = None
    defer_lapse: Reason | None = None
    """Why the state's defer does not count."""
    before: Project | None = None
    findings: Sequence[CheckEvidence] = ()
    figures: Sequence[Figure] = ()
    trends: Sequence[tuple[Figure, list[Reading]]] = ()
    bars: MovedBars = MovedBars([], [])
    data: Sequence[DataChange] = ()
    records: Sequence[RunRecord] = ()
    reviewing: Reviewing = Reviewing()
    timeline: Sequence[Logged] = ()
    time_spent: Sequence[tuple[str, timedelta]] = ()
    """How long each phase has been the declared one."""
    edits: Sequence[CriteriaEdit] = ()
    signers_changed: bool = False
    commit_url: str | None = None
    """A commit's page is this with its id appended."""


def on_subject(workspace: Workspace, project: Project, request: ReportRequest) -> ProjectReport:
    well_formed_flow(project)
    head = workspace.repo.objects.commit(project.subject.commit or "HEAD")
    span = walks.Range(head) if head else None
    return _report(workspace, validate(workspace, project), span, Change(), request)


def on_range(
    workspace: Workspace, revisions: str, only: str | None, request: ReportRequest
) -> Iterator[ProjectReport]:
    """On every project, and by the rules of `verify --attested`, so that the two agree."""
    span = walks.parse_range(workspace.repo, revisions)
    _, found = validate_range(workspace, span, only, allow_retire=True)
    request = request._replace(options=request.options._replace(attested=True))
    for validation in found.values():
        yield _report(workspace, validation, span, change_over(span), request)


def _report(
    workspace: Workspace,
    validation: Validation,
    span: walks.Range | None,
    change: Change,
    request: ReportRequest,
) -> ProjectReport:
    repo, project = workspace.repo, validation.project
    base = next(iter(walks.bases(repo, span)), None) if span else None
    report = ProjectReport(
        title=project.root or repo.root.name,
        project=project,
        head=span.tip.oid if span else None,
        base=base.oid if base else None,
        at=now(),
        problems=validation.problems,
        warnings=validation.warnings,
        outcome=Outcome.BLOCKED if validation.problems else Outcome.NOT_STARTED,
        is_readable=validation.is_well_formed,
        commit_url=commit_url(walks.origin_url(repo)),
    )
    if not validation.is_well_formed:
        return report
    evaluation = None
    if request.run_evidence:
        found = evaluate_files(workspace, project, Occasion.LOOK, request.options, change)
        evaluation = _as_shown(project, found)
        if moved := unattested_moves(validation, found):
            report = report._replace(problems=[*report.problems, *moved], outcome=Outcome.BLOCKED)
    after = Side.of(workspace, project, change, evaluation)
    earlier = _at_base(workspace, project, base) if base else None
    before = Side.of(workspace, earlier, Change()) if earlier else None
    measured = figures.figures(before, after)
    plotted = figures.leading(measured)[:MOST_TRENDS] if request.with_trends else []
    trends = figures.trends(workspace, after, span, plotted)
    touched = walks.touching(repo, span, criteria_paths(project)) if span else {}
    history = project.state.history if project.state else ()
    lapse = None
    if project.state and project.state.defer:
        lapse = defer_lapse(project) or standing_rejection(workspace, project, change)
    return report._replace(
        outcome=report.outcome if report.problems else _outcome(project, evaluation, lapse),
        evaluation=evaluation,
        defer_lapse=lapse,
        before=earlier,
        findings=after.findings,
        figures=measured,
        trends=[(figure, trends[figure.key]) for figure in plotted],
        bars=changes.bars(earlier, project),
        data=changes.data(workspace, before, after) if before else (),
        records=run_records(project.subject, project.root),
        reviewing=reviewing(before, after),
        timeline=log(workspace, project, span),
        time_spent=[*time_spent(history, datetime.now(UTC)).items()],
        edits=[*edits(workspace, project, touched)],
        signers_changed=bool(earlier and _signers(earlier) != _signers(project)),
    )


def _outcome(project: Project, evaluation: Evaluation | None, lapse: Reason | None) -> Outcome:
    if not (claim := project.claim):
        return Outcome.NOT_STARTED
    if not evaluation:
        return Outcome.NOT_RUN
    claimed = evaluation.evidence[: claim.flow.position(project.declared) + 1]
    return decide(
        claim, evaluation._replace(evidence=claimed), lapse or defer_lapse(project), ()
    ).outcome


def _signers(project: Project) -> str | None:
    return Signers.of(project.subject, project.root).text


def _at_base(workspace: Workspace, project: Project, base: Commit) -> Project | None:
    """None if it was not there, or could not be read. It may have been in another folder."""
    roots = sorted({project.root, *Tree.of(workspace.repo, base).project_roots()})
    lines = successions(workspace, base, (workspace.load(project.subject, it) for it in roots))
    earlier = workspace.at(base, next(it.origin for it in lines if it.project.root == project.root))
    return earlier if earlier.exists and not file_problems(earlier) else None


def _as_shown(project: Project, evaluation: Evaluation) -> Evaluation:
    """A report is passed around, so its output is cleaned like that in state.json.

    Without attestations a check runs even where its data is absent. To a reader that is no
    failure either.
    """

    def lack(*names: str) -> Absence:
        return Absence(Why.DATA_ABSENT(names=names), None, Why.NOTHING_STANDS_IN())

    def run(it: CheckRun) -> CheckRun:
        return it._replace(absence=lack(*it.absent)) if it.absent and is_plain else it

    def artifact(it: Artifact) -> Artifact:
        if not is_plain or not it.problem or it.problem.kind is not Why.NOT_ON_THIS_MACHINE:
            return it
        absence = lack(it.path)
        return it._replace(problem=Why.UNAVAILABLE(what=it.path, absence=absence), absence=absence)

    is_plain = not project.settings.attestations
    evidence = tuple(
        it._replace(runs=tuple(map(run, it.runs)), artifacts=tuple(map(artifact, it.artifacts)))
        for it in (publishable(project, found) for found in evaluation.evidence)
    )
    return evaluation._replace(evidence=evidence, blockers=tuple(blockers_in(evidence[-1])))


def time_spent(history: tuple[Entry, ...], now: datetime) -> dict[str, timedelta]:
    moments = [(moment, entry.to) for entry in history if (moment := parse_time(entry.at))]
    spent: dict[str, timedelta] = {}
    for (start, phase), (end, _) in pairwise([*moments, (now, "")]):
        spent[phase] = spent.get(phase, timedelta()) + max(end - start, timedelta())
    return spent


def commit_url(remote: str) -> str | None:
    """GitHub, GitLab and Gitea all answer at this address. Credentials are left behind."""
    web = re.fullmatch(r"https?://(?:[^/]*@)?([\w.:-]+)/([\w./-]+?)(?:\.git)?/?", remote)
    ssh = re.fullmatch(r"(?:ssh://)?\w+@([\w.-]+)(?::\d+/|[:/])([\w./-]+?)(?:\.git)?/?", remote)
    return f"https://{match[1]}/{match[2]}/commit/" if (match := web or ssh) else None
