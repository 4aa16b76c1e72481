"""Runs built-in checks in this process, on files in the current folder."""

import csv
import gzip
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.running import run

FORMATS = ("csv", "tsv", "jsonl", "parquet", "csv.gz", "jsonl.gz")
ML = {
    "task": "classification",
    "data": {"train": "train.csv", "test": "test.csv"},
    "columns": {"target": "y"},
    "predictions": {"test": "predictions.csv"},
    "accept": {"accuracy": {"min": 0.8}},
}


class Result:
    def __init__(self, report):
        self.text = str(report)
        self.measurements = json.loads(json.dumps(report.measurements, allow_nan=False))
        self.sighting = report.sighting
        self.is_pass = not report.findings
        assert str(Path.cwd()) not in self.text

    def passes(self, *phrases):
        assert self.is_pass, self.text
        return self._says(phrases)

    def fails(self, cause, *phrases):
        assert not self.is_pass, self.text
        assert cause in self.text.splitlines()[-1], self.text
        return self._says(phrases)

    def find(self, name, **labels):
        found = [it for it in self.measurements if it.items() >= ({"name": name} | labels).items()]
        assert found, self.text
        return found[0]

    def __getitem__(self, name):
        return self.find(name)["value"]

    def _says(self, phrases):
        for phrase in phrases:
            assert phrase in self.text, self.text
        return self


def job(uses, options=None, **ml):
    """`ML`, with these keys in place of its own. `columns` are added to its target."""
    ml = ML | ml | {"columns": ML["columns"] | ml.get("columns", {})}
    return {
        "uses": uses,
        "file": f"work/checks/010-{uses}.check.yml",
        "options": BUILTINS[uses].with_defaults(options or {}),
        "ml": BUILTINS[uses].used_keys(ml),
    }


def check(uses, options=None, shared=None, **ml):
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"scratch": Path(scratch), "shared": shared or Path(scratch)}
        return Result(run(Job(**job(uses, options, **ml), **folders)))


def write(path, content):
    """Text, bytes, an array, or a dictionary of columns in the format that the name asks for."""
    (file := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        np.save(buffer := io.BytesIO(), content)
        content = buffer.getvalue()
    if isinstance(content, dict | pa.Table):
        content = _encoded(file.name.removesuffix(".gz").rpartition(".")[2], content)
    data = content.encode() if isinstance(content, str) else content
    file.write_bytes(gzip.compress(data) if file.suffix == ".gz" else data)
    return str(path)


def write_marked(path, columns, **marks):
    """A Parquet file as a capture writes it."""
    pq.write_table(pa.table(columns, metadata={"phasegate": json.dumps(marks)}), path)
    return str(path)


def splits(train, test, formats=("csv", "csv")):
    return {"train": write(f"train.{formats[0]}", train), "test": write(f"test.{formats[1]}", test)}


def _encoded(format, columns):
    if format == "parquet":
        pq.write_table(pa.table(columns), buffer := io.BytesIO())
        return buffer.getvalue()
    if format == "arrow":
        with pa.ipc.new_stream(buffer := io.BytesIO(), pa.table(columns).schema) as stream:
            stream.write_table(pa.table(columns))
        return buffer.getvalue()
    lists = [it.tolist() if hasattr(it, "tolist") else it for it in columns.values()]
    rows = list(zip(*lists, strict=True))
    if format == "jsonl":
        objects = (dict(zip(columns, row, strict=True)) for row in rows)
        return "".join(json.dumps(it, default=str) + "\n" for it in objects)
    delimiter = "\t" if format == "tsv" else ","
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([list(columns), *rows])
    return text.getvalue()
