import json
import os
import shutil
import sys

import pytest

from tests.lineage.support import MAKE, gated, inputs_of, make, verdict
from tests.support import entry, posix_only, state

RUNS = ".dsh-ml-phase/runs"
ALL = "`phasegate record split`, then `phasegate record train`, then `phasegate record predict`"


def fails(repo, *options):
    """The line that is quoted as the blocker."""
    passed, output = verdict(repo, "020", *options)
    assert not passed, output
    return output.splitlines()[-1]


def passes(repo, *options):
    passed, output = verdict(repo, "020", *options)
    assert passed, output
    return output


def test_content_decides_in_every_subject(recorded):
    for path in ("data/train.csv", "make.py"):
        os.utime(recorded.path / path)
    for litter in ("notes.txt", "src/README", "data/raw/.DS_Store", "src/__pycache__/a.py"):
        recorded.write(litter)
    (recorded.path / "logs/train.log").unlink()
    assert passes(recorded) == (
        "models/model, outputs/test.csv were made from today's inputs, "
        "by record split, record train, record predict\n"
    )
    recorded.write("src/model.py", "edited")
    assert fails(recorded).startswith("src/*.py changed since record train read it")
    assert passes(recorded, "--staged") == passes(recorded, "--rev", "HEAD")


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("data/raw/new.csv", f"data/raw changed since record split read it; run {ALL}"),
        ("src/new.py", "src/*.py changed since record train read it; run `phasegate record train`"),
        ("models/model/a.bin", "models/model changed since record train wrote it"),
        ("logs/train.log", "logs/train.log changed since record train wrote it"),
        (
            "outputs/test.csv",
            "changed since record predict wrote it; run `phasegate record predict`",
        ),
    ],
)
def test_it_names_what_changed_and_what_to_run(recorded, path, said):
    recorded.write(path, "other")
    recorded.commit()
    assert said in fails(recorded, "--staged")


def test_a_retrained_model_needs_new_predictions(recorded):
    recorded.write("data/raw/a.csv", "new rows")
    for name in ("split", "train"):
        recorded.cli("record", name).ok()
    assert fails(recorded).endswith("since record predict read it; run `phasegate record predict`")
    recorded.cli("record", "predict").ok()
    passes(recorded)


def test_it_does_not_matter_whether_git_tracks_a_file(recorded):
    recorded.write(".gitignore", "/outputs\n/src\n")
    recorded.git("rm", "-rq", "--cached", "outputs", "src")
    passes(recorded)
    recorded.commit()
    passes(recorded, "--staged")


def test_a_record_holds_where_git_converts_line_ends(repo):
    gated(repo, predictions=None).write("make.py", MAKE)
    repo.write(".gitattributes", "* text=auto\n")
    repo.write("data/train.csv", "a\r\nb\r\n")
    make(repo, "train", "data make.py", "models/model").ok()
    repo.commit()
    passes(repo, "--staged")
    passes(repo.clone("clone", "--config", "core.autocrlf=true"))


def test_inputs_are_all_on_the_way_and_need_no_data(recorded):
    clone = recorded.clone("clone")
    required, optional = inputs_of(clone, "020")
    assert (required, optional) == inputs_of(recorded, "020")
    data = {"data/raw", "data/train.csv", "data/test.csv", "models/model", "outputs/test.csv"}
    assert required == {*data, "make.py", "src/*.py"}
    records = {f"{RUNS}/{name}.json" for name in ("split", "train", "predict")}
    assert optional == {*records, "logs/train.log"}
    assert fails(clone).startswith("data/raw, which record split read, is absent; fetch")


def test_what_no_record_made_is_not_fresh(recorded):
    recorded.describe(model="models")
    recorded.write("models/extra.bin")
    assert fails(recorded).startswith("models/extra.bin is no record's output; run `phasegate")
    recorded.describe(model="models/model", predictions={"test": "other.csv"})
    assert "--in models/model --in data/test.csv --out other.csv`" in fails(recorded)
    shutil.rmtree(recorded.path / RUNS)
    both = "--in CODE --in data/train.csv --in data/test.csv --out models/model --out other.csv"
    assert both in fails(recorded)


@pytest.mark.parametrize(
    ("ml", "said"),
    [
        ({"model": None}, "lacks `model`"),
        ({"data": {"train": "data/train.csv"}}, "lacks `data.test`"),
        ({"data": {"train": "data/test.csv", "test": "data/test.csv"}}, None),
        ({"data": {"train": "data", "test": "data/test.csv"}}, "all of data (not data/test.csv)"),
        ({"data": {"train": "data/raw/typo", "test": "data/test.csv"}}, "data/raw/typo is absent"),
        ({"data": {"train": "data/t*n.csv", "test": "notes.txt"}}, "not descend from notes.txt"),
    ],
)
def test_the_model_and_predictions_descend_from_their_splits(recorded, ml, said):
    recorded.describe(**ml)
    assert (said or "models/model does not descend from data/test.csv") in fails(recorded)


def test_predictions_descend_from_the_model_unless_one_record_makes_both(recorded):
    make(recorded, "predict", "data/test.csv", "outputs/test.csv").ok()
    assert fails(recorded) == (
        "outputs/test.csv does not descend from models/model; if record predict does read it, "
        "run `phasegate record predict --in data/test.csv --in models/model`"
    )
    shutil.rmtree(recorded.path / RUNS)
    outputs = "data/train.csv data/test.csv models/model/ outputs/test.csv"
    make(recorded, "all", "data/raw", outputs).ok()
    passes(recorded)


def test_a_predict_command_needs_no_record_but_what_it_reads_is_followed(recorded):
    recorded.describe(
        predictions=None, predict={"command": ["x"], "inputs": ["make.py", "report.txt"]}
    )
    recorded.write("outputs/test.csv", "not used")
    assert "models/model was made" in passes(recorded)
    recorded.write("notes.txt", "edited")
    assert fails(recorded).endswith("run `phasegate record unrelated`")


def test_an_assumed_record_is_named_with_its_reason(recorded):
    recorded.cli("record", "train", "--assume", "--reason", "made on\nthe cluster").ok("assumed")
    assert "record train is assumed, and was not seen to run: made on the cluster" in passes(
        recorded
    )
    recorded.cli("record", "train").ok()
    assert "assumed" not in passes(recorded)


@posix_only
def test_a_link_does_not_hide_a_record(recorded):
    (recorded.path / "latest.csv").symlink_to("data/train.csv")
    make(recorded, "train", "latest.csv", "models/model/").ok()
    recorded.describe(predictions=None)
    passes(recorded)
    recorded.write("data/raw/a.csv", "new rows")
    assert "since record split read it" in fails(recorded)


def test_two_records_of_one_output_and_a_cycle_are_errors(recorded):
    recorded.write(f"{RUNS}/old.json", recorded.read(f"{RUNS}/train.json"))
    assert "is an output of both record old and record train" in fails(recorded)
    (recorded.path / RUNS / "old.json").unlink()
    recorded.edit(f"{RUNS}/split.json", '"name": "data/raw"', '"name": "outputs"')
    assert "the records form a cycle (record " in fails(recorded)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"version": 3', '"version": 4', ":2:3: version must be the integer 1, 2 or 3"),
        ('"outputs"', '"outpts"', 'did you mean "outputs"?'),
        ('"name": "notes.txt"', '"name": "/etc"', "must be a path or a glob from the project"),
        ('  "command"', '<<<<<<< HEAD\n  "command"', ":4:1: the file holds git conflict markers"),
        ("{", " " * 2**20 + "{", "larger than the limit of 1 MiB"),
    ],
    ids=["version", "key", "path", "conflict", "size"],
)
def test_a_malformed_record_is_a_located_error(recorded, old, new, said):
    recorded.edit(file := f"{RUNS}/unrelated.json", old, new)
    recorded.commit()
    assert (line := fails(recorded)).startswith(file)
    assert said in line
    assert file in inputs_of(recorded, "020")[1]


def test_the_warm_hook_blocks_a_stale_model_without_a_parser(piped):
    piped.state = state("M1", entry(None, "M0"), entry("M0", "M1"))
    piped.commit()
    make(piped, "more", "notes.txt", "more.txt").ok()
    piped.gate().silent()
    hook = ["-X", "importtime", "-m", "phasegate_hooks.hooks", "commit"]
    imported = piped.run(sys.executable, *hook).ok("lineage.places").err
    names = {line.rpartition("|")[2].strip().partition(".")[0] for line in imported.splitlines()}
    assert not names & {"yaml", "ruamel", "jsonschema", "pathspec", "dvc"}
    piped.edit("params.yaml", "1e-3", "1e-2")
    piped.gate().refused("train.rate in params.yaml changed since stage train", "`dvc repro train`")


def test_a_nested_project_reads_beyond_its_root(repo):
    project = gated(repo / "ml", predictions=None)
    project.write("make.py", MAKE)
    project.write("data/train.csv")
    repo.write("shared/lib.py")
    make(project, "train", "data/train.csv ../shared", "models/model").ok()
    record = json.loads(project.read(f"{RUNS}/train.json"))
    assert [it["name"] for it in record["inputs"]] == ["../shared", "data/train.csv", "make.py"]
    repo.commit()
    passes(project, "--staged")
    repo.write("shared/lib.py", "edited")
    assert fails(project).startswith("../shared changed")
    repo.cli("status", "--project", "ml").ok("its paths and commands start in ml/")
