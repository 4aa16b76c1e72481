"""Running chosen checks."""

from collections.abc import Generator, Sequence
from contextlib import closing

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import BUILTIN_SUFFIXES, STATE
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import CheckRun
from phasegate_hooks.project.gate import plan_for
from phasegate_hooks.project.gathering import gather
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import refusal
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.binding import binding_problems
from phasegate_hooks.rules.occasion import Change, Occasion, Options


def run(
    workspace: Workspace,
    project: Project,
    prefixes: Sequence[str],
    options: Options,
    occasion: Occasion = Occasion.RUN,
) -> Generator[CheckRun]:
    """Every one of them, whether or not an earlier one fails, and whether or not it is listed."""
    chosen = tuple(dict.fromkeys(prefix.removesuffix("-") for prefix in prefixes))
    if not project.flow or not project.has_readable_settings:
        raise refusal(project)
    if unknown := [prefix for prefix in chosen if prefix not in project.scripts]:
        known, label = [*project.scripts], project.subject.label
        reason = Why.UNKNOWN_CHECK(label=label, prefix=unknown[0], known=known)
        raise RefusalError(Code.UNKNOWN_CHECK, reason)
    # A built-in check must not run on blanks in place of what cannot be read.
    is_builtin = any(project.scripts[prefix][0].endswith(BUILTIN_SUFFIXES) for prefix in chosen)
    if is_builtin and any(problem.file != project.files[STATE] for problem in project.unreadable):
        raise refusal(project)
    for problem in binding_problems((((), prefix) for prefix in chosen), project.scripts):
        raise RefusalError(Code.PHASES_INVALID, problem.reason)
    plan = plan_for(project, occasion, options, Change(chosen=chosen))
    evidence = gather(project.subject, project.root, plan, workspace.progress)
    with closing(evidence):
        for phase in evidence:
            yield from phase.runs
