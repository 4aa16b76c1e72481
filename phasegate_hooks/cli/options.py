"""The options that commands share, gathered into the objects that they stand for."""

import functools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import click
from click.shell_completion import CompletionItem

from phasegate_hooks.basics.paths import normal_path
from phasegate_hooks.basics.text import one_line
from phasegate_hooks.contract.errors import Exit, Location, RefusalError
from phasegate_hooks.contract.layout import MARKERS
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.git.subjects import Subject, Tree, WorkingTree
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace, open_workspace
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.views import shapes
from phasegate_hooks.views.boundary import show_refusal
from phasegate_hooks.views.progress import LongChecks
from phasegate_hooks.views.terminal import Line, Terminal

Command = Callable[..., int | None]


class Output:
    """Text or JSON. The error boundary shares it, so that a refusal comes in the same form."""

    is_json = False

    def answer(
        self, document: Callable[[], object], lines: Iterable[Line], *, ok: bool = True
    ) -> int:
        if self.is_json:
            self.json(document())
        else:
            (Terminal.stdout() if ok else Terminal.stderr()).print(lines)
        return Exit.DONE if ok else Exit.REFUSED

    def json(self, document: object, indent: int | None = 2) -> None:
        print(json.dumps(document, indent=indent), flush=True)

    def refusal(self, error: RefusalError) -> None:
        if self.is_json:
            self.json(shapes.refusal(error))
        else:
            show_refusal(error)


class Target(NamedTuple):
    """Which project, in which subject."""

    folder: Path | None = None
    markers: Sequence[str] = ()
    staged: bool = False
    rev: str | None = None

    @contextmanager
    def open(self, progress: Progress | None = None) -> Iterator[tuple[Workspace, Project]]:
        markers = [*map(normal_path, self.markers)] or MARKERS
        with open_workspace(Path.cwd(), markers, progress or LongChecks()) as workspace:
            workspace.markers = tuple(self.markers)
            subject = self._subject(workspace)
            start = self.folder or Path.cwd()
            root = workspace.find_root(subject, start, markers, exact=bool(self.folder))
            project = workspace.load(subject, root)
            with concerning(project.location):
                yield workspace, project

    def _subject(self, workspace: Workspace) -> Subject:
        repo = workspace.repo
        if self.staged and self.rev:
            raise click.UsageError("--staged and --rev name different subjects; give one")
        if self.rev is not None:
            return Tree.judged(repo, repo.commit(self.rev))
        return Tree.staged(repo) if self.staged else WorkingTree(repo)


@contextmanager
def concerning(where: Location) -> Iterator[None]:
    """The commands that a refusal suggests are for that project."""
    try:
        yield
    except RefusalError as error:
        error.location = error.location or where
        raise


def _gathering(
    name: str, build: Callable[..., object], *options: Callable[[Any], Any]
) -> Callable[[Command], Command]:
    """A decorator that adds the options, and passes `build(their values)` on as `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**values: object) -> int | None:
            own = {param.name: values.pop(param.name) for param in added}
            return command(**values, **{name: build(**own)})

        for option in reversed(options):
            option(gather)
        added = vars(gather)["__click_params__"][-len(options) :]
        return gather

    return decorate


def _output(as_json: bool) -> Output:
    output = click.get_current_context().ensure_object(Output)
    output.is_json = as_json
    return output


def _running(no_cache: bool, jobs: int | None) -> Options:
    return Options(use_cache=not no_cache, jobs=jobs)


project_option = click.option(
    "--project",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The project's root. By default, the nearest one from here upwards.",
)
_WHERE = (
    project_option,
    click.option(
        "--marker",
        "markers",
        multiple=True,
        metavar="PATH",
        help="What marks a project's root, in place of the defaults. May be repeated.",
    ),
)
with_project = _gathering("target", Target, *_WHERE)
with_subject = _gathering(
    "target",
    Target,
    click.option("--staged", is_flag=True, help="Judge the index, not the working tree."),
    click.option("--rev", metavar="REV", help="Judge this commit, not the working tree."),
    *_WHERE,
)
with_output = _gathering(
    "output", _output, click.option("--json", "as_json", is_flag=True, help="Answer in JSON.")
)
with_checks = _gathering(
    "options",
    _running,
    click.option("--no-cache", is_flag=True, help="Run every check, even if it is cached."),
    click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Checks to run at once."),
)


def _completing(
    choices: Callable[[Project], dict[str, str]],
) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    def complete(context: click.Context, _: click.Parameter, start: str) -> list[CompletionItem]:
        with suppress(RefusalError), Target(context.params.get("folder")).open() as (_w, project):
            found = choices(project).items()
            return [CompletionItem(k, help=one_line(v)) for k, v in found if k.startswith(start)]
        return []

    return complete


complete_phase = _completing(lambda p: {x.id: x.name for x in p.flow.phases} if p.flow else {})
complete_prefix = _completing(lambda p: {prefix: paths[0] for prefix, paths in p.scripts.items()})


class WithCommand(click.Command):
    """Takes a command only after `--`. A glob that the shell expanded must not become one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]
