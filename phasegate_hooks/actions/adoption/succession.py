"""A command that tests a saved model takes over from the one that trained and validated it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from phasegate_hooks.actions.adoption import from_run
from phasegate_hooks.contract.captures import capturing_record
from phasegate_hooks.contract.keys import Document
from phasegate_hooks.contract.ml_keys import SPLITS, paths_at, value_at, without_blanks
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.lineage.graph import Lineage, all_steps
from phasegate_hooks.lineage.places import Place
from phasegate_hooks.lineage.records import Records

_TABLES = [f"{key}.{split}" for key in ("data", "predictions") for split in (*SPLITS, "folds")]
_OF_CAPTURE = (*_TABLES, "columns.target", "columns.id")


class Succession(NamedTuple):
    earlier: str
    """The name of the record into whose capture ml.yml points."""
    values: Mapping[str, Any]
    """By the dotted keys of ml.yml that change. None blanks one."""


def find(records: Records, folder: Path, ml: Document, record: RunRecord) -> Succession | None:
    """Only if every table in ml.yml was captured from the run that saved this one's model."""
    ml, capture = without_blanks(ml), from_run.capture_of(folder, record)
    earlier, *others = {capturing_record(path) for path in paths_at(ml, *_TABLES)} or {None}
    if not capture or not earlier or others or earlier == record.name or "predict" in ml:
        return None
    lineage = Lineage(all_steps(records)[0], [])
    models = (Place(records, path, is_literal=True) for path in paths_at(capture.ml, "model"))
    makers = {step.record and step.record.name for own in models for step in lineage.makers(own)}
    if makers != {earlier}:
        return None
    new = {key: value_at(capture.ml, key) for key in _OF_CAPTURE}
    return Succession(earlier, {key: new[key] for key in new if new[key] != value_at(ml, key)})
