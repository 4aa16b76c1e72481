"""The commands that put phasegate in place."""

from pathlib import Path

import click

from phasegate_hooks.actions import demo as demo_action
from phasegate_hooks.actions import doctor as doctor_action
from phasegate_hooks.actions import init as init_action
from phasegate_hooks.actions import install as install_action
from phasegate_hooks.actions.install import pin
from phasegate_hooks.cli.extras import require_extra
from phasegate_hooks.cli.options import Output, Target, project_option, with_output, with_project
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.contract.layout import FORMATS
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.parsing.schema import schema_text
from phasegate_hooks.views import doctor as doctor_view
from phasegate_hooks.views import setup
from phasegate_hooks.views.terminal import Terminal


@click.command()
@click.option(
    "--template",
    type=click.Choice(["ml", "minimal"]),
    default="ml",
    help="ml (the default) has M0 to M8 with built-in checks; minimal has two scripts to edit.",
)
@project_option
@with_output
def init(template: str, folder: Path | None, output: Output) -> int:
    """Start a new project from a template. Nothing is overwritten."""
    result = init_action.init(init_action.chosen_folder(folder), template)
    document = {"ok": True, "written": result.written, "kept": result.kept}
    return output.answer(lambda: document, setup.started(result, pin()))


@click.command()
@with_output
def install(output: Output) -> int:
    """Write plain git hooks, for a repository without pre-commit or prek."""
    with Repository.discover(Path.cwd()) as repo:
        result = install_action.install(repo)
    document = {"ok": True, "hooks": result.changed, "framework": result.framework}
    return output.answer(lambda: document, setup.installed(result, install_action.pin()))


@click.command()
@with_output
def uninstall(output: Output) -> int:
    """Take the plain git hooks away, and put any earlier ones back."""
    with Repository.discover(Path.cwd()) as repo:
        result = install_action.uninstall(repo)
    return output.answer(lambda: {"ok": True, "hooks": result.changed}, setup.uninstalled(result))


@click.command()
@click.option("--inputs", is_flag=True, help="Rerun each cacheable check on its inputs alone.")
@with_project
@with_output
def doctor(inputs: bool, target: Target, output: Output) -> int:
    """Name whatever would make the gate silently useless or wrong."""
    with target.open() as (workspace, project):
        diagnoses = doctor_action.doctor(workspace, project, inputs=inputs)
        found = [doctor_view.to_json(diagnosis, project.location) for diagnosis in diagnoses]
    output.answer(lambda: {"ok": not found, "findings": found}, doctor_view.text(found))
    return Exit.REFUSED if found else Exit.DONE


@click.command()
@click.argument("name", type=click.Choice(list(FORMATS)))
def schema(name: str) -> None:
    """Print the JSON Schema of one of phasegate's files."""
    click.echo(schema_text(FORMATS[name]), nl=False)


@click.command()
@click.option(
    "--copy",
    "folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Only write its project, without a gate, to this new folder.",
)
def demo(folder: Path | None) -> None:
    """Watch the gate at work, in a throwaway repository."""
    terminal = Terminal.stdout()
    if folder:
        terminal.print(setup.example_copied(demo_action.copy_example(folder)))
        return
    require_extra("demo", "sklearn")
    require_extra("demo", "pandas")
    for step in demo_action.demo():
        terminal.print(setup.demo_step(step))


@click.command()
def mcp() -> None:
    """Serve the four operations to a coding agent, over stdio."""
    require_extra("mcp", "mcp")
    from phasegate_hooks.mcp.server import serve

    serve()
