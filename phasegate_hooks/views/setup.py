"""`init`, `install`, `uninstall` and `demo` as text."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from phasegate_hooks.actions.demo import DemoStep, Run
from phasegate_hooks.actions.init import Started
from phasegate_hooks.actions.install import HOOK_TYPES, Installation
from phasegate_hooks.basics.text import some_of
from phasegate_hooks.contract.errors import Location
from phasegate_hooks.views.commands import command
from phasegate_hooks.views.refusals import warning
from phasegate_hooks.views.terminal import BLANK, Line, Span, line, verbatim

_FIRST_TASKS = {
    "ml": "Fill in your task, data and bars in {at}.dsh-ml-phase/ml.yml.",
    "minimal": "Name your phases in {at}.dsh-ml-phase/phases.yml, "
    "and edit the checks in {at}work/checks.",
}


def pin_lines(repo: str, rev: str) -> str:
    return f"""\
default_install_hook_types: [{", ".join(HOOK_TYPES)}]
repos:
  - repo: {json.dumps(repo, ensure_ascii=False)}
    rev: "{rev}"
    hooks:
      - id: phasegate
      - id: phasegate-push"""


def started(result: Started, pin: tuple[str, str]) -> Iterator[Line]:
    at = f"{Path(os.path.relpath(result.folder)).as_posix()}/".removeprefix("./")
    yield from (line(Span("wrote ", "green"), at + path) for path in result.written)
    yield from (line(Span("kept  ", "yellow"), at + path) for path in result.kept)
    yield from ignored_warning(result.ignored)
    yield from (BLANK, line(Span("What to do next", "bold")), BLANK)
    first = "" if result.in_repository else "Make this a repository with `git init`. "
    yield line(f"1. {first}{_FIRST_TASKS[result.template].format(at=at)}")
    yield from hook_advice(pin)
    status = command(Location(result.folder, ""), "status")
    yield line(f"3. Commit, and run `{status}`. It says what the first check wants.")


def ignored_warning(paths: Sequence[str]) -> Iterator[Line]:
    if paths:
        advice = f"see which rule with `git check-ignore -v {paths[0]}`, and remove it"
        yield warning(f"git ignores {some_of([*paths])}, which must be committed; {advice}")


def hook_advice(pin: tuple[str, str]) -> Iterator[Line]:
    yield line(
        "2. Put the hooks in with `phasegate install`. Or, with pre-commit or prek, add this"
    )
    yield line("to .pre-commit-config.yaml and run `pre-commit install`:", indent=3)
    yield from (BLANK, *verbatim(pin_lines(*pin)), BLANK)


def installed(result: Installation, pin: tuple[str, str]) -> Iterator[Line]:
    if framework := result.framework:
        yield line(f"{framework} owns the hooks here, so nothing was changed.")
        yield line(f"Add this to .pre-commit-config.yaml, then run `{framework} install`:")
        yield from (BLANK, *verbatim(pin_lines(*pin)))
        return
    for name in result.changed:
        chained = " (your earlier hook runs first)" if name in result.chained else ""
        yield line(Span("installed ", "green"), f"{result.folder / name}{chained}")


def uninstalled(result: Installation) -> Iterator[Line]:
    if not result.changed:
        yield line("No hook here was written by `phasegate install`, so nothing was changed.")
    for name in result.changed:
        restored = " (your earlier hook is back)" if name in result.chained else ""
        yield line(f"removed our {name} hook{restored}")


def example_copied(paths: Sequence[str]) -> Iterator[Line]:
    return (line(Span("wrote ", "green"), path) for path in paths)


def demo_step(played: DemoStep) -> Iterator[Line]:
    if played.caption:
        yield from (BLANK, line(Span(f"# {played.caption}", "bold cyan")))
    if isinstance(step := played.step, Run):
        yield Line((Span(f"$ {step.command}", "bold"),), 0, "never")
    else:
        yield line(Span(f"In {step.path}:", "bold"))
        yield from (line(Span(f"- {step.old}", "red")), line(Span(f"+ {step.new}", "green")))
    if played.output:
        yield from verbatim(played.output)
