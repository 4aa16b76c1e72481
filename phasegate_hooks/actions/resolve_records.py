"""Mending run records that two branches have both made anew."""

import posixpath
from collections.abc import Iterator

from phasegate_hooks.contract.layout import RUN, RUNS_FOLDER
from phasegate_hooks.contract.manifest import Resource
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.git import conflicts
from phasegate_hooks.inputs.documents import parse_document
from phasegate_hooks.project.project import Project
from phasegate_hooks.rules.attestations import lag

_BASE, _OURS, _THEIRS = 1, 2, 3


def kept_records(project: Project) -> Iterator[tuple[str, bytes]]:
    """One whole side of each, since a blend would tell of a run that never took place."""
    repo = project.subject.repo
    for path in sorted(conflicts.unmerged(repo, project.path(RUNS_FOLDER))):
        blobs = conflicts.staged_blobs(repo, path)
        files = {stage: repo.objects.read(blob) for stage, blob in blobs.items()}
        name, records = posixpath.basename(path).removesuffix(".json"), {}
        for stage, data in files.items():
            if value := parse_document(repo.store, RUN, path, data).value:
                records[stage] = RunRecord.from_json(name, value)
        if _OURS in records and _THEIRS in records and (side := _to_keep(records)):
            yield path, files[side]


def _to_keep(records: dict[int, RunRecord]) -> int | None:
    """None if each side asks for another command, between which only a person can choose."""
    ours, theirs, base = records[_OURS], records[_THEIRS], records.get(_BASE)
    if _request(ours) != _request(theirs):
        if base and _request(base) in (_request(ours), _request(theirs)):
            return _THEIRS if _request(base) == _request(ours) else _OURS
        return None
    if not base:
        return _OURS
    return _THEIRS if _lags(theirs, ours, base) < _lags(ours, theirs, base) else _OURS


def _request(record: RunRecord) -> tuple[object, ...]:
    """What a person chose, and the next `record` repeats."""
    declared = record.declared_inputs, record.declared_outputs
    return record.command, record.folder, record.capture, declared


def _lags(side: RunRecord, other: RunRecord, base: RunRecord) -> tuple[int, int]:
    """Data counts first: the attestations that go with the newer data then go on holding."""
    in_data = lag(_ignored(side), _ignored(other), _ignored(base))
    return in_data, lag(side.inputs, other.inputs, base.inputs)


def _ignored(record: RunRecord) -> list[Resource]:
    files = (*record.inputs, *record.outputs)
    tracked = {file.name for file in files if file.algorithm == "gitBlob"}
    return [file for file in files if file.name not in tracked]
