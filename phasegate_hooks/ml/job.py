"""What one run of a check is given."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phasegate_hooks.contract.builtins import ML_FILE, value_at
from phasegate_hooks.contract.text import one_line
from phasegate_hooks.ml.report import Finding

_EXAMPLES = {
    "task": "task: classification (or regression)",
    "data.train": "data: {train: data/train.csv}",
    "data.test": "data: {test: data/test.csv}",
    "columns.target": "columns: {target: COLUMN}",
    "positive": "positive: LABEL",
    "model": "model: models/model.joblib",
    "predictions.validation": "predictions: {validation: outputs/validation.csv}",
    "predictions.test": "predictions: {test: outputs/test.csv}",
    "predict.command": 'predict: {command: [python, predict.py, "{input}", "{output}"]}',
    "accept": "accept: {METRIC: {min: NUMBER}}",
}


@dataclass(frozen=True)
class Job:
    uses: str
    file: str
    options: dict[str, Any]
    ml: dict[str, Any]
    scratch: Path
    shared: Path
    progress: Path | None = None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Job":
        paths = {key: Path(given[key]) for key in ("scratch", "shared", "progress")}
        return cls(given["uses"], given["file"], given["options"], given["ml"], **paths)

    def get(self, key: str) -> Any:
        return value_at(self.ml, key)

    def need(self, key: str) -> Any:
        if (value := self.get(key)) is None:
            raise self.lacks(key)
        return value

    def lacks(self, key: str) -> Finding:
        cause = f"{self.uses} needs {key}, which {ML_FILE} does not give"
        return Finding(cause, f"fill in {key}, as in {_EXAMPLES[key]}")

    def on_record(self, option: str) -> str:
        return f"accept it on record in {self.file} with {option}"

    def show(self, activity: str) -> None:
        if self.progress:
            # On Windows, whoever is reading the file may hold it.
            with suppress(OSError):
                self.progress.write_text(one_line(activity), "utf-8")
