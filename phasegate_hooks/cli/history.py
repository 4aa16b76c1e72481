"""The commands for reviewers and CI."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from phasegate_hooks.actions import log as log_action
from phasegate_hooks.actions import report as report_action
from phasegate_hooks.actions import verify as verify_action
from phasegate_hooks.cli.options import (
    Output,
    Target,
    concerning,
    project_option,
    with_checks,
    with_output,
    with_project,
    with_subject,
)
from phasegate_hooks.contract.errors import Exit, Location
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.git import walks
from phasegate_hooks.project.workspace import Workspace, open_workspace
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.views import refusals, shapes
from phasegate_hooks.views import transitions as transitions_view
from phasegate_hooks.views.annotations import annotating
from phasegate_hooks.views.progress import LongChecks
from phasegate_hooks.views.reports.pages import render
from phasegate_hooks.views.terminal import Terminal, line
from phasegate_hooks.views.verdicts import verification


@click.command()
@click.argument("revisions", required=False, metavar="[RANGE]")
@with_project
@with_output
def log(revisions: str | None, target: Target, output: Output) -> int:
    """List the transitions, newest first, each with its commit and sign-off."""
    with target.open() as (workspace, project):
        repo = workspace.repo
        span = walks.parse_range(repo, revisions) if revisions or repo.head() else None
        if span and revisions:
            project = workspace.at(span.tip, project.root)
        if span and walks.is_cut_short(repo, span):
            note = "this clone is shallow, so commits are missing; run `git fetch --unshallow`"
            Terminal.stderr().print([refusals.warning(note)])
        items = log_action.log(workspace, project, span)
    return output.answer(
        lambda: shapes.log(items), transitions_view.log(items, project.flow or Flow(()))
    )


@click.command()
@click.argument("revisions", required=False, metavar="[RANGE]")
@click.option("--no-evidence", is_flag=True, help="Only validate. Runs no project code.")
@click.option("--attested", is_flag=True, help="Where data is absent, let its attestation count.")
@click.option("--no-defer", is_flag=True, help="Do not let a defer cover a gap.")
@click.option("--require-signoff", is_flag=True, help="Refuse entries added without a sign-off.")
@click.option("--allow-retire", is_flag=True, help="Let a whole project be deleted.")
@click.option("--cache", is_flag=True, help="Reuse cached passes. By default every check runs.")
@project_option
@with_checks
@with_output
def verify(
    revisions: str | None,
    no_evidence: bool,
    attested: bool,
    no_defer: bool,
    require_signoff: bool,
    allow_retire: bool,
    cache: bool,
    folder: Path | None,
    options: Options,
    output: Output,
) -> int:
    """Apply the history rules to RANGE, and run the evidence on its tip. For CI.

    RANGE is BASE..TIP, or one revision for its whole history. The default is HEAD.
    """
    options = options._replace(use_cache=cache and options.use_cache, attested=attested)
    with _projects(folder) as (workspace, only):
        results = list(
            verify_action.verify(
                workspace,
                revisions,
                only,
                options,
                run_evidence=not no_evidence,
                allow_defer=not no_defer,
                require_signoff=require_signoff,
                allow_retire=allow_retire,
            )
        )
        verdicts = [result.verdict for result in results]
        with annotating(results, sys.stderr if output.is_json else sys.stdout):
            output.answer(lambda: shapes.verification(verdicts), verification(verdicts))
    return Exit.REFUSED if any(verdict.blocks for verdict in verdicts) else Exit.DONE


@click.command()
@click.argument("revisions", required=False, metavar="[RANGE]")
@click.option("--no-evidence", is_flag=True, help="Read only the records. Runs no project code.")
@click.option(
    "--format",
    type=click.Choice(["html", "markdown"]),
    help="By default, html if FILE ends in .html, else markdown.",
)
@click.option(
    "--output",
    "-o",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write to this file, not to stdout.",
)
@with_subject
@with_checks
def report(
    revisions: str | None,
    no_evidence: bool,
    format: str | None,
    file: Path | None,
    target: Target,
    options: Options,
) -> None:
    """Write the verdict, what needs a decision and what moved, for a reviewer.

    RANGE is BASE..TIP, as for verify, and covers every project. Without it, the report is on the
    working tree and its whole history.
    """
    if revisions is not None and (target.staged or target.rev or target.markers):
        raise click.UsageError("RANGE says what is judged; leave out --staged, --rev and --marker")
    if file and not file.parent.is_dir():
        raise click.BadParameter(f"there is no folder {file.parent}", param_hint="--output")
    format = format or ("html" if file and file.suffix.lower() in (".html", ".htm") else "markdown")
    request = report_action.ReportRequest(
        options, run_evidence=not no_evidence, with_trends=format == "html"
    )
    if revisions is None:
        with target.open() as (workspace, project):
            page = render([report_action.on_subject(workspace, project, request)], format).encode()
    else:
        with _projects(target.folder) as (workspace, only):
            page = render(
                [*report_action.on_range(workspace, revisions, only, request)], format
            ).encode()
    if file:
        file.write_bytes(page)
        Terminal.stderr().print([line(f"wrote {file}")])
    else:
        sys.stdout.buffer.write(page)
        sys.stdout.buffer.flush()


@contextmanager
def _projects(folder: Path | None) -> Iterator[tuple[Workspace, str | None]]:
    """With the root of the one project that was named, or None for all."""
    with open_workspace(Path.cwd(), progress=LongChecks()) as workspace, ExitStack() as stack:
        only = workspace.relative(folder) if folder else None
        if only is not None:
            stack.enter_context(concerning(Location(workspace.repo.root, only)))
        yield workspace, only
