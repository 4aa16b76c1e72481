"""Running chosen checks."""

from collections.abc import Iterator, Sequence

from phasegate_hooks.contract.errors import Code, RefusalError, Step
from phasegate_hooks.contract.flow import Phase
from phasegate_hooks.contract.results import CheckRun
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.binding import binding_faults


def run(
    workspace: Workspace, project: Project, prefixes: Sequence[str], options: Options
) -> Iterator[CheckRun]:
    """Every one of them, whether or not an earlier one fails, and whether or not it is listed."""
    prefixes = list(dict.fromkeys(prefix.removesuffix("-") for prefix in prefixes))
    if not project.flow or not project.has_readable_settings:
        raise project.refusal(project.problems)
    if unknown := [prefix for prefix in prefixes if prefix not in project.scripts]:
        known = ", ".join(project.scripts) or "none"
        message = f'{project.subject.label} has no check "{unknown[0]}" (it has {known})'
        raise RefusalError(Code.UNKNOWN_CHECK, message, Step("See them", project.command("phases")))
    for fault in binding_faults((((), prefix) for prefix in prefixes), project.scripts):
        raise RefusalError(Code.PHASES_INVALID, fault.message)
    stages = {prefix: phase.id for phase in project.flow.phases for prefix in phase.checks}
    phases = [Phase(stages.get(prefix, ""), "", (prefix,)) for prefix in prefixes]
    options = options._replace(keep_going=True)
    with workspace.examiner(project, phases, options) as examiner:
        for phase in phases:
            yield from examiner.examine(phase).runs
