"""Everything that a reviewer's report shows."""

import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from phasegate_hooks.actions.log import Logged, log
from phasegate_hooks.actions.status import ProjectStatus, status
from phasegate_hooks.contract.state import Entry, parse_time
from phasegate_hooks.git import walks
from phasegate_hooks.project.edits import Edit, criteria_paths, edits
from phasegate_hooks.project.gate import publishable
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.evaluation import blockers_in
from phasegate_hooks.rules.plan import Options


class Report(NamedTuple):
    title: str
    status: ProjectStatus
    head: str | None
    timeline: list[Logged]
    time_spent: dict[str, timedelta]
    """How long each phase has been the declared one."""
    edits: list[Edit]
    summaries: dict[str, walks.CommitSummary]
    commit_url: str | None
    """A commit's page is this with its id appended."""


def report(workspace: Workspace, project: Project, options: Options) -> Report:
    repo, subject = workspace.repo, project.subject
    head = repo.objects.commit(subject.commit or "HEAD")
    span = walks.Range(head) if head else None
    found = _publishable(status(workspace, project, options))
    timeline = log(workspace, project, span)
    touched = walks.touching(repo, span, criteria_paths(project)) if span else {}
    changed = list(edits(workspace, project, touched))
    commits = {
        *(edit.commit for edit in changed),
        *(item.commit for item in timeline if item.commit),
    }
    return Report(
        title=project.root or repo.root.name,
        status=found,
        head=head.oid if head else None,
        timeline=timeline,
        time_spent=time_spent(project.state.history if project.state else (), datetime.now(UTC)),
        edits=changed,
        summaries=walks.summaries(repo, commits),
        commit_url=commit_url(walks.origin_url(repo)),
    )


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


def _publishable(found: ProjectStatus) -> ProjectStatus:
    """A report is passed around, so its output is cleaned like that in state.json."""
    project, evaluation = found.project, found.evaluation
    evidence = tuple(
        phase._replace(
            runs=tuple(r._replace(result=publishable(project, r.result)) for r in phase.runs)
        )
        for phase in evaluation.evidence
    )
    blockers = tuple(blockers_in(evidence[-1]))
    return found._replace(evaluation=evaluation._replace(evidence=evidence, blockers=blockers))
