"""A command that tests a saved model takes over from the one that trained and validated it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from phasegate_hooks.actions.adoption import from_run
from phasegate_hooks.actions.recording import capturing
from phasegate_hooks.contract.ml_keys import paths_at, value_at, without_blanks
from phasegate_hooks.contract.runs import RunRecord, names_in
from phasegate_hooks.lineage.graph import Lineage, all_steps
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records
from phasegate_hooks.lineage.steps import step_of
from phasegate_hooks.project.project import Project

_OF_CAPTURE = (*capturing.TABLE_KEYS, "columns.target", "columns.id")


class Succession(NamedTuple):
    earlier: str
    """The name of the record into whose capture ml.yml points."""
    values: Mapping[str, Any]
    """By the dotted keys of ml.yml that change. None blanks one."""


def find(records: Records, folder: Path, project: Project, record: RunRecord) -> Succession | None:
    """Only if every table in ml.yml was captured from the run that saved this one's model."""
    earlier, capture = capturing.judged_record(project), from_run.capture_of(folder, record)
    if not capture or not earlier or earlier == record.name:
        return None
    ml, inputs = without_blanks(project.builtins.ml), step_of(records, record).inputs

    def was_read(name: str) -> bool:
        return any(map(Place(records, name).overlaps, inputs))

    models = paths_at(capture.ml, "model")
    if _makers(records, models) != {earlier} or not any(map(was_read, models)):
        return None
    keys = [*_OF_CAPTURE]
    if capturing.names_model_as_captured(project):
        keys.append("model")
    elif not all(map(was_read, paths_at(ml, "model"))):
        return None
    found = from_run.for_any_run_of(records.run_record(earlier) or record, from_run.values(capture))
    changed = (key for key in keys if found.get(key) != value_at(ml, key))
    return Succession(earlier, {key: found.get(key) for key in changed})


def follows_judged(project: Project, record: RunRecord) -> bool:
    """Does it read what the run wrote whose capture ml.yml points into?"""
    makers = _makers(Records(project.subject, project.root), names_in(record.inputs))
    return capturing.judged_record(project) in makers


def _makers(records: Records, names: Iterable[str]) -> set[str]:
    """The names of the records that made these files. A DVC stage has its label."""
    lineage = Lineage(all_steps(records)[0], [])
    steps = (step for name in names for step in lineage.makers(Place(records, name)))
    return {step.record.name if step.record else step.label for step in steps}
