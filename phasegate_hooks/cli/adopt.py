"""The command that gates a repository that exists."""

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
from phasegate_hooks.contract.metrics import TASKS
from phasegate_hooks.contract.ml_keys import SPLITS
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.views import adopt as adopt_view
from phasegate_hooks.views.adopt import MOST_CHOICES, QUESTIONS, choices
from phasegate_hooks.views.progress import LongChecks
from phasegate_hooks.views.terminal import Terminal, line
from phasegate_hooks.views.wording import say

_SECTIONS = dict.fromkeys(SPLITS, "data.")
_SECTIONS |= dict.fromkeys(("target", "id"), "columns.")


@click.command(cls=WithCommand)
@click.option("--train", metavar="PATH", help="The train split: a file, a folder or a glob.")
@click.option("--validation", metavar="PATH", help="The validation split, if there is one.")
@click.option("--test", metavar="PATH", help="The test split.")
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
@project_option
@with_output
def adopt(folder: Path | None, output: Output, inputs: tuple[str, ...], **flags: Any) -> int:
    """Gate this repository with the built-in checks.

    With your training command after --, it runs that once, and learns the splits, the model and
    its predictions from the run. Without one, it looks for them among your files, and on a terminal
    asks for the rest. It fills only blanks, and commits nothing.
    """
    given = {_SECTIONS.get(name, "") + name: value for name, value in flags.items() if value}
    asks = not output.is_json and sys.stdin.isatty() and sys.stdout.isatty()
    if not (command := click.get_current_context().meta["command"]) and inputs:
        raise click.UsageError("--in names the inputs of a command; give that after --")
    with Repository.discover(Path.cwd()) as repo:
        place = (folder or Path.cwd()).resolve()
        if command:
            request = RecordRequest("", inputs, command=command, keeps_stdout=output.is_json)
            workspace = Workspace(repo, LongChecks())
            done = adopt_run(workspace, place, given, _ask if asks else None, request)
            return output.answer(
                lambda: adopt_view.run_to_json(done), adopt_view.run_text(done, pin())
            )
        result = adopt_action.adopt(Workspace(repo), place, given, _ask if asks else None)
        return output.answer(lambda: adopt_view.to_json(result), adopt_view.text(result, pin()))


def _ask(key: str, candidates: Sequence[str], complaint: Reason | str | None) -> str:
    Terminal.stdout().print([line(say(complaint))] if complaint else choices(candidates))
    question = f"{QUESTIONS[key]} (Enter leaves it blank)"
    answer: str = click.prompt(question, default="", show_default=False).strip()
    numbers = {str(n): candidate for n, candidate in enumerate(candidates[:MOST_CHOICES], 1)}
    return numbers.get(answer, answer)
