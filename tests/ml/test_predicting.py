import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.ml.support import check, job, write

SCRIPT = """
import csv, gzip, json, sys
source, target = sys.argv[1:]
open("runs", "a").write("x")
if source.endswith(".parquet"):
    import duckdb
    table = duckdb.read_parquet(source)
    rows = [dict(zip(table.columns, row)) for row in table.fetchall()]
else:
    lines = (gzip.open if source.endswith(".gz") else open)(source, "rt")
    delimiter = "\\t" if ".tsv" in source else ","
    rows = csv.DictReader(lines, delimiter=delimiter)
    rows = map(json.loads, lines) if ".jsonl" in source else rows
with open(target, "w") as out:
    print("prediction", file=out)
    for row in rows:
        assert list(row) == ["x", 'a "b"']
        print(int(row["x"]) % 2, file=out)
"""
TEST = {"x": range(40), "Y": [0, 1] * 19 + [1, 1], 'a "b"': ["one,\ntwo"] * 40}


def predicting(script, test="test.csv"):
    command = [sys.executable, "-c", script, "{input}", "{output}"]
    return {"predict": {"command": command}, "model": "m", "data": {"test": test}}


def start(folder, name, given):
    (scratch := folder / name).mkdir()
    paths = {"scratch": scratch, "shared": folder, "progress": scratch / "progress"}
    paths |= {name: scratch / name for name in ("verdict", "sighting")}
    write(scratch / "job", json.dumps(given | paths, default=str))
    variables = {"PHASEGATE_JOB": scratch / "job", "PHASEGATE_MEASUREMENTS": scratch / "out"}
    return subprocess.Popen(
        [sys.executable, "-P", "-E", "-X", "importtime", "-m", "phasegate_hooks.ml", given["uses"]],
        env=os.environ | variables | {"LC_ALL": "POSIX"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


@pytest.mark.parametrize("format", ["tsv", "csv.gz", "jsonl", "parquet"])
def test_the_command_gets_the_split_without_its_target(format):
    result = check("metrics", **predicting(SCRIPT, write(f"test.{format}", TEST)))
    assert result["accuracy"] == 39 / 40


def test_checks_side_by_side_share_one_run(tmp_path):
    given = job("metrics", **predicting(SCRIPT, write("tést.csv", TEST)))
    for process in [start(tmp_path, name, given) for name in "ab"]:
        assert "of tést.csv: accuracy 0.9750" in process.communicate()[0]
        assert process.returncode == 0
    assert Path("runs").read_text() == "x"
    assert json.loads((tmp_path / "b/out").read_text())[0]["value"] == 0.975
    assert (tmp_path / "a/progress").read_text().endswith("\nresampling accuracy")


def test_a_check_without_tables_loads_no_libraries_for_them(tmp_path):
    process = start(tmp_path, "a", job("acceptance", accept=None))
    out, imports = process.communicate()
    assert (process.returncode, "Fix: " in out) == (1, True)
    assert "duckdb" not in imports
    assert "numpy" not in imports


def test_a_bug_is_one_line(tmp_path):
    process = start(tmp_path, "a", job("acceptance", accept={"f1": {"min": "secret"}}))
    out, errors = process.communicate()
    assert out.startswith("the built-in check broke: TypeError at bars.py:")
    assert (process.returncode, out.count("\n"), "secret" in out) == (3, 1, False)
    assert "Traceback" not in errors


def test_a_failure_is_shared_and_its_words_go_only_to_stderr(tmp_path, capfd):
    write("test.csv", TEST)
    script = "open('runs', 'a').write('x'); raise ValueError('a private row')"
    for _ in range(2):
        result = check("metrics", shared=tmp_path, **predicting(script))
        assert "private" not in result.fails("exited with 1").text
        assert "ValueError: a private row" in capfd.readouterr().err
    assert Path("runs").read_text() == "x"


def test_a_command_that_cannot_work():
    write("test.csv", TEST)
    check("metrics", **predicting("")).fails("wrote nothing to {output}")
    check("metrics", **predicting("") | {"model": None}).fails("needs model")
    ml = {"model": "m", "predict": {"command": ["no-such-program", "{input}"]}}
    check("metrics", **ml).fails("does not mention {output}")
    ml["predict"]["command"].append("--to={output}")
    check("metrics", **ml).fails("could not start no-such-program")


@pytest.mark.parametrize("row", ["{path.read_text()}", "{path.read_text()},{path}"])
def test_files_are_predicted_under_names_that_hide_their_class(row):
    paths = [write(f"test/{it}/{it}{n}.png", it) for it in ("cat", "dog") for n in range(20)]
    script = f"""
import pathlib, sys
with open(sys.argv[2], "w") as out:
    print({"prediction,path" if "," in row else "prediction"!r}, file=out)
    for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
        assert "dog" not in path.name and path.suffix == ".png"
        print(f{row!r}, file=out)
"""
    assert check("metrics", **predicting(script, "test"))["accuracy"] == 1
    paths.reverse()
    write(
        "predictions.csv",
        {"path": [paths[0][5:], *paths[1:]], "prediction": [it[5:8] for it in paths]},
    )
    assert check("metrics", data={"test": "test"})["accuracy"] == 1
