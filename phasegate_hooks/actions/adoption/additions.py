"""Giving a gated project the checks that read its capture, where it lacks them."""

from typing import NamedTuple

from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted

from phasegate_hooks.actions.adoption import scaffold
from phasegate_hooks.actions.adoption.blanks import editing
from phasegate_hooks.actions.init import write_new
from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.captures import capturing_record
from phasegate_hooks.contract.layout import CONFIG, CONFIG_FILE, PHASES
from phasegate_hooks.contract.ml_keys import predicted_files
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import refusal


class Added(NamedTuple):
    checks: list[str]
    files: list[str]


def add_checks_of_capture(project: Project, known: scaffold.Known) -> Added:
    present = {settings["uses"] for settings in project.builtins.files.values()}
    lacking = [uses for uses, check in BUILTINS.items() if check.reads_capture]
    lacking = [uses for uses in lacking if uses not in present]
    if not lacking or not known.is_captured or not _judges_a_capture(project):
        return Added([], [])
    if project.unreadable:
        raise refusal(project, project.unreadable)
    top, scripts, written = project.location.top, {**project.scripts}, []
    for uses in lacking:
        prefix = scaffold.free_prefix(uses, {*scripts, *(listed for _, listed in project.listed)})
        path, text = scaffold.check_file(prefix, uses), scaffold.check_text(uses, prefix, known)
        write_new(top / project.path(path), text.encode())
        scripts[prefix] = [path]
        written += [path, project.settings.phases_file]
        if BUILTINS[uses].awaits_training:
            with editing(top / project.files[CONFIG]) as settings:
                checks = settings["checks"] = settings.get("checks") or CommentedMap()
                checks[Quoted(prefix)] = {"skipIn": [Quoted("commit"), Quoted("push")]}
            written.append(CONFIG_FILE)
        with editing(top / project.files[PHASES]) as flow:
            phase = flow["phases"][_position(project, uses)]
            phase["exit"].setdefault("checks", []).append(Quoted(prefix))
    return Added(lacking, [*dict.fromkeys(written)])


def _judges_a_capture(project: Project) -> bool:
    ml = project.builtins.ml
    paths = [path for paths in predicted_files(ml).values() for path in paths]
    return any(map(capturing_record, paths))


def _position(project: Project, uses: str) -> int:
    """Of the phase that has the check's usual neighbours, whatever the project calls it."""
    assert project.flow
    neighbours = {
        prefix
        for prefix, settings in project.builtins.files.items()
        if BUILTINS[settings["uses"]].phase == BUILTINS[uses].phase
    }
    phases = project.flow.phases
    beside = (n for n, phase in enumerate(phases) if neighbours.intersection(phase.checks))
    return next(beside, len(phases) - 1)
