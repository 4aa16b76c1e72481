"""The command that gates a repository that exists."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from phasegate_hooks.actions import adopt as adopt_action
from phasegate_hooks.actions.adopt_run import adopt_run
from phasegate_hooks.actions.install import pin
from phasegate_hooks.actions.recording.request import RecordRequest
from phasegate_hooks.cli.options import Output, WithCommand, project_option, with_output
from phasegate_hooks.contract.errors import Location
from phasegate_hooks.contract.layout import RUNS_FOLDER
from phasegate_hooks.contract.metrics import TASKS
from phasegate_hooks.contract.ml_keys import SPLITS
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.views import adopt as adopt_view
from phasegate_hooks.views import run_advice
from phasegate_hooks.views.adopt import MOST_CHOICES, QUESTIONS, choices
from phasegate_hooks.views.progress import LongChecks
from phasegate_hooks.views.terminal import Terminal, line
from phasegate_hooks.views.wording import say

_SECTIONS = dict.fromkeys(SPLITS, "data.")
_SECTIONS |= dict.fromkeys(("target", "id"), "columns.")


@click.command(cls=WithCommand)
@click.option("--train", metavar="PATH", help="The train split: a file, a folder or a glob.")
@click.option("--validation", metavar="PATH", help="The validation split, if there is one.")
@click.option(
    "--test", metavar="PATH", help="The test split. With a command, the number of a held-out set."
)
@click.option("--target", metavar="COLUMN", help="What the model predicts.")
@click.option("--id", metavar="COLUMN", help="What names a row.")
@click.option("--task", type=click.Choice([*TASKS]))
@click.option("--model", metavar="PATH", help="The model: a file or a folder.")
@click.option(
    "--accept",
    multiple=True,
    metavar="BAR",
    help="Such as 'roc_auc>=0.85', with the quotes. May be repeated; the first is the primary one.",
)
@click.option(
    "--in",
    "inputs",
    multiple=True,
    type=click.Path(readable=False),
    help="With a command: a file, folder or quoted glob that it reads unseen. May be repeated.",
)
@click.option("--pick", metavar="CLASS[#N]", help="Capture this model, of those that it scores.")
@click.option("--last-run", is_flag=True, help="Run nothing, and go on from the last run.")
@click.option("--no-blind", is_flag=True, help="Leave the blind run to `phasegate blind`.")
@project_option
@with_output
def adopt(
    folder: Path | None,
    output: Output,
    inputs: tuple[str, ...],
    pick: str | None,
    last_run: bool,
    no_blind: bool,
    **flags: Any,
) -> int:
    """Gate this repository with the built-in checks.

    With your training command after --, it runs that once, and learns the splits, the model and
    its predictions from the run. Without one, it looks for them among your files, and on a terminal
    asks for the rest. It fills only blanks, and commits nothing.
    """
    command = click.get_current_context().meta["command"]
    has_run = bool(command or last_run)
    if command and last_run:
        raise click.UsageError("--last-run runs nothing, so it takes no command")
    if (inputs or pick) and not has_run:
        raise click.UsageError("--in and --pick are about a command; give that after --")
    is_numbered = has_run and re.fullmatch("[1-9][0-9]*", flags["test"] or "")
    capture = Capturing(pick, int(flags.pop("test")) if is_numbered else None)
    given = {_SECTIONS.get(name, "") + name: value for name, value in flags.items() if value}
    ask = _ask if not output.is_json and sys.stdin.isatty() and sys.stdout.isatty() else None
    with Repository.discover(Path.cwd()) as repo:
        place, workspace = (folder or Path.cwd()).resolve(), Workspace(repo, LongChecks())
        if not has_run:
            result = adopt_action.adopt(workspace, place, given, ask)
            return output.answer(lambda: adopt_view.to_json(result), adopt_view.text(result, pin()))
        request = RecordRequest(
            "",
            inputs,
            (),
            command,
            keeps_stdout=output.is_json,
            capture=capture,
            last_run=last_run,
            no_blind=no_blind,
        )
        where = Location(repo.root, workspace.relative(place))
        with run_advice.refusals_of_adopt(where, has_record=(place / RUNS_FOLDER).exists()):
            done = adopt_run(workspace, place, given, ask, request)
        return output.answer(lambda: adopt_view.run_to_json(done), adopt_view.run_text(done, pin()))


def _ask(key: str, candidates: Sequence[str], complaint: Reason | str | None) -> str:
    Terminal.stdout().print([line(say(complaint))] if complaint else choices(candidates))
    question = f"{QUESTIONS[key]} (Enter leaves it blank)"
    answer: str = click.prompt(question, default="", show_default=False).strip()
    numbers = {str(n): candidate for n, candidate in enumerate(candidates[:MOST_CHOICES], 1)}
    return numbers.get(answer, answer)
