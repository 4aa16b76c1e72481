"""Writing a capture into its folder, and telling the user what it is."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np

from phasegate_hooks.capture import figures, likeness
from phasegate_hooks.capture.judgement import Judgement
from phasegate_hooks.capture.leaks import Leak, Leaks
from phasegate_hooks.capture.remarks import remarks
from phasegate_hooks.capture.tables import Tables, Written
from phasegate_hooks.contract.capture_reasons import CaptureWhy
from phasegate_hooks.contract.captures import MARKS, STEPS_FILE, Capture, CapturedStep
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.probe.cells import Array

# The tables are copies of the user's rows, whose source may be closed to others.
_PRIVATE_FOLDER, _PRIVATE_FILE = 0o700, 0o600
# Each fold has the same calls before it, so a few folds show what the others would.
_FOLDS_SEARCHED = 12
_MOST_NAMED = 8


def write(judged: Judgement, folder: Path) -> Capture:
    folder.chmod(_PRIVATE_FOLDER)
    steps = steps_of(judged)
    noted = remarks(judged, steps)
    tables = Tables(judged)
    for name, table in tables.all():
        _write_table(table, folder / f"{name}.parquet")
    keys = tables.keys() | {"model": [*dict.fromkeys(map(judged.places.name, judged.choice.files))]}
    test_rows = _digest([trial.scored_truth.tolist() for trial in judged.trials])
    looks = tuple(sorted({*_looks(judged)}))
    digest = _digest((test_rows, judged.result.label, [own.digest for own in judged.candidates]))
    capture = Capture(keys, steps, test_rows, looks, noted, digest)
    (folder / STEPS_FILE).write_bytes(f"{json.dumps(capture.to_json(), indent=2)}\n".encode())
    return capture


def steps_of(judged: Judgement) -> tuple[CapturedStep, ...]:
    """One for each place in the code, with the worst of its folds."""
    leaks, trials = Leaks(judged.survey, judged.result), judged.trials
    searched = {*trials[:: 1 + len(trials) // _FOLDS_SEARCHED], trials[-1]}
    found: list[Leak] = [leak for t in trials for leak in leaks.of(t, with_others=t in searched)]
    verdicts: dict[CapturedStep, set[bool | None]] = {}
    for name, role, event, is_on_test in sorted(found, key=lambda leak: leak.event.at):
        step = CapturedStep(name, role, *judged.places.of(event), None)
        verdicts.setdefault(step, set()).add(is_on_test)
    return tuple(
        step._replace(is_on_test=next(own for own in (True, None, False) if own in seen))
        for step, seen in verdicts.items()
    )


def account(judged: Judgement, capture: Capture) -> Iterator[Reason]:
    result, places, name = judged.result, judged.places, judged.wanted.name
    if judged.trials[0].predictor:
        yield CaptureWhy.CAPTURED_MODEL(model=places.of_result(result), why=judged.choice.why)
    else:
        yield CaptureWhy.CAPTURED_PREDICTIONS(place=places.text(judged.trials[0].by))
    if result.is_folded:
        kind = CaptureWhy.CAPTURED_FOLDS if result.is_partition else CaptureWhy.CAPTURED_REPEATS
        yield kind(folds=result.trials)
    for number, trial in enumerate([] if result.is_folded else result.trials, start=1):
        split = next((split for split, own in judged.sets.items() if own is trial), "no")
        facts = {"rows": len(trial.every_id), "place": places.text(trial.by), "split": split}
        yield CaptureWhy.CAPTURED_SET(number=number, is_scored=trial.is_scored, **facts)
    if len(result.trials) > 1 and not result.is_folded:
        yield CaptureWhy.OTHER_SETS(name=name)
    if others := [other for other in judged.survey.results if other is not result]:
        yield CaptureWhy.OTHER_MODELS(name=name, models=[*map(places.of_result, others)])
    if _is_thresholded(judged):
        yield CaptureWhy.THRESHOLD_JUDGED()
    if "positive" in capture.ml:
        yield CaptureWhy.POSITIVE_CLASS(label=str(capture.ml["positive"]))
    # The line on other models has said as much.
    worth_telling = (remark for remark in capture.remarks if remark.kind != "other" or not others)
    yield from (CaptureWhy.REMARK(text=remark.text) for remark in worth_telling)


def _is_thresholded(judged: Judgement) -> bool:
    trial = judged.trials[0]
    if trial.scores is None or len(trial.classes) != 2 or not trial.predictor:
        return False
    usual, own = trial.classes[trial.scores.argmax(axis=1)], figures.classes_predicted(trial)
    is_changed = any(scoring.is_changed for scoring in trial.scorings)
    return is_changed and own is not None and not likeness.are_equal(usual, own)


def _looks(judged: Judgement) -> Iterator[str]:
    """A digest of each set of predictions that the script scored on the test rows."""
    ends = np.cumsum([len(trial.ids) for trial in judged.trials])[:-1]
    for candidate in judged.candidates:
        if candidate.trials[0].is_scored and candidate.prediction is not None:
            yield _digest([own.tolist() for own in np.split(candidate.prediction, ends)])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _write_table(table: Written, file: Path) -> None:
    # One thread, so that the same rows give the same bytes.
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("captured", {name: _for_duckdb(v) for name, v in table.columns.items()})
        source = "captured"
        for number, (name, (rows, folds)) in enumerate(table.lists.items()):
            database.register(f"members{number}", {"row": rows, "fold": folds})
            length = len(next(iter(table.columns.values())))
            source += f""" POSITIONAL JOIN (
                SELECT coalesce(list(fold ORDER BY fold) FILTER (fold IS NOT NULL), [])::INTEGER[]
                AS "{name}" FROM range({length}) AS every(row) LEFT JOIN members{number} USING (row)
                GROUP BY row ORDER BY row)"""
        database.execute(
            f"COPY (FROM {source}) TO $file (FORMAT parquet, KV_METADATA {{{MARKS}: $marks}})",
            {"file": str(file), "marks": json.dumps(table.marks)},
        )
    file.chmod(_PRIVATE_FILE)


def _for_duckdb(values: Array) -> Array:
    if values.dtype.kind in "Mm":
        return values.astype(f"{values.dtype.kind}8[us]")
    if values.dtype.kind == "U":
        return values.astype(object)
    return np.ascontiguousarray(values.astype(float) if values.dtype.char in "eg" else values)
