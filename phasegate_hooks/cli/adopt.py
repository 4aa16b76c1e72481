"""The command that gates a repository that exists."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from phasegate_hooks.cli.options import Output, project_option, with_output
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.views.terminal import Terminal, line
from phasegate_hooks.views.wording import say

_SECTIONS = dict.fromkeys(("train", "validation", "test"), "data.")
_SECTIONS |= dict.fromkeys(("target", "id"), "columns.")


@click.command()
@click.option("--train", metavar="PATH", help="The train split: a file, a folder or a glob.")
@click.option("--validation", metavar="PATH", help="The validation split, if there is one.")
@click.option("--test", metavar="PATH", help="The test split.")
@click.option("--target", metavar="COLUMN", help="What the model predicts.")
@click.option("--id", metavar="COLUMN", help="What names a row.")
@click.option("--task", type=click.Choice(["classification", "regression"]))
@click.option("--model", metavar="PATH", help="The model: a file or a folder.")
@click.option(
    "--accept",
    multiple=True,
    metavar="BAR",
    help="Such as 'roc_auc>=0.85', with the quotes. May be repeated; the first is the primary one.",
)
@project_option
@with_output
def adopt(folder: Path | None, output: Output, **flags: Any) -> int:
    """Gate this repository with the built-in checks.

    Looks for the splits, the columns' roles, the model and its predictions, and writes down what
    it is sure of. On a terminal it asks for the rest. Nothing is overwritten or committed.
    """
    from phasegate_hooks.actions import adopt as action
    from phasegate_hooks.actions.install import pin
    from phasegate_hooks.views import adopt as view

    given = {_SECTIONS.get(name, "") + name: value for name, value in flags.items() if value}
    asks = not output.is_json and sys.stdin.isatty() and sys.stdout.isatty()
    with Repository.discover(Path.cwd()) as repo:
        place = (folder or Path.cwd()).resolve()
        result = action.adopt(Workspace(repo), place, given, _ask if asks else None)
        return output.answer(lambda: view.to_json(result), view.text(result, pin()))


def _ask(key: str, candidates: Sequence[str], complaint: Reason | str | None) -> str:
    from phasegate_hooks.views.adopt import MOST_CHOICES, QUESTIONS, choices

    Terminal.stdout().print([line(say(complaint))] if complaint else choices(candidates))
    question = f"{QUESTIONS[key]} (Enter leaves it blank)"
    answer: str = click.prompt(question, default="", show_default=False).strip()
    numbers = {str(n): candidate for n, candidate in enumerate(candidates[:MOST_CHOICES], 1)}
    return numbers.get(answer, answer)
