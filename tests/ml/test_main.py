"""Built-in checks as the gate runs them."""

import json
import sys

from jsonschema import Draft202012Validator

from tests.support import ML, entry, posix_only, state

LAUNCHER = 'echo "$PHASEGATE_CHECK $PWD" >> "$RUN_LOG"; echo queued >&2; exec "$@"'
PREDICT = 'echo cmd "$PWD" >> "$RUN_LOG"; sed 1s/x/prediction/ "$1" | cut -d, -f1 > "$2"'
LEAKAGE = "work/checks/010-leakage.check.yml"


def rows(start):
    return "x,n,y\n" + "".join(f"{n % 2},{n},{n % 2}\n" for n in range(start, start + 40))


@posix_only
def test_they_are_launched_cached_and_kept_apart_like_scripts(repo):
    repo.flow(["010", "020", "030"])
    repo.builtin("010", "leakage")
    repo.builtin("020", "metrics")
    repo.builtin("030", "slices", by=["x"], minRows=5)
    repo.describe(
        task="classification",
        data={"train": "data/train.csv", "test": "test.csv"},
        columns={"target": "y"},
        predict={"command": ["sh", "predict.sh", "{input}", "{output}"]},
        model="model",
        accept={"accuracy": {"min": 0.8}},
    )
    repo.configure(jobs=3, launcher=["sh", "-c", LAUNCHER, "sh"])
    # It would stand in for the real one, if the check looked in the project for modules.
    files = {"duckdb.py": "1 / 0", ".gitignore": "data"}
    files |= {"data/train.csv": rows(0), "test.csv": rows(40), "model": "", "predict.sh": PREDICT}
    for path, content in files.items():
        repo.write(path, content, settled=True)
    repo.state = state("M0", entry(None, "M0"))
    repo.commit()
    before = repo.git("status", "--porcelain", "--ignored", "--untracked-files=all")

    repo.gate(env={"PYTHONPATH": str(repo.path)}).silent()
    assert sorted(repo.runs()) == ["010", "020", "030", "cmd"]
    assert repo.git("status", "--porcelain", "--ignored", "--untracked-files=all") == before
    assert not list(repo.path.glob(".git/phasegate/tmp/*"))

    repo.write("unrelated")
    repo.git("add", "unrelated")
    warm = repo.run(sys.executable, "-X", "importtime", "-m", "phasegate_hooks.hooks", "commit")
    loaded = {line.rpartition("|")[2].strip() for line in warm.ok().err.splitlines()}
    assert "phasegate_hooks.contract.builtins" in loaded
    assert not loaded & {"duckdb", "numpy", "yaml", "phasegate_hooks.ml"}
    assert repo.runs() == []

    repo.describe(accept={"accuracy": {"min": 0.9}})
    repo.gate().ok()
    assert sorted(repo.runs()) == ["020", "030", "cmd"]

    repo.write("test.csv", rows(38))
    repo.git("add", "test.csv")
    repo.write("test.csv", rows(40))
    said = repo.hook("commit").refused("test.csv rows 1, 2").text
    assert said.index("2 rows of test.csv (5%)") < said.index("queued")
    assert sorted(repo.runs()) == ["010!", "020!", "030!", "cmd!"]


def test_a_transition_keeps_the_state_within_its_schema(repo):
    repo.flow(["010"])
    repo.builtin("010", "schema")
    repo.describe(data={"train": "a.csv", "test": "a.csv"}, columns={"target": "y"})
    repo.write("a.csv", rows(0))
    repo.commit()
    repo.cli("advance").ok()
    assert "rows (test)   40" in repo.git("log", "-1")
    Draft202012Validator(json.loads(repo.cli("schema", "state").out)).validate(repo.state)


def test_their_files_are_validated_without_the_data(repo):
    repo.flow(["010"])
    repo.write(LEAKAGE, "uses: leakage\n")
    repo.write(ML, "data: {train: absent.csv, test: broken.parquet}\n")
    repo.write("broken.parquet")
    repo.state = state("M0", entry(None, "M0"))
    repo.cli("validate").ok()
    for path, content, *said in [
        (ML, "columns:\n  taget: y\n", f"{ML}:2:3", 'did you mean "target"?'),
        (ML, "#" * 2**20 + "\n", "limit of 1 MiB"),
        (LEAKAGE, "uses: leakge\n", f"{LEAKAGE}:1:", 'did you mean "leakage"?'),
        (LEAKAGE, "uses: leakage\nallow: {row: 0}\n", f"{LEAKAGE}:2:9", 'did you mean "rows"?'),
        (LEAKAGE, "#" * 2**20 + "\n", "limit of 1 MiB"),
    ]:
        valid = repo.read(path)
        repo.write(path, content)
        for answer in (repo.cli("validate"), repo.gate(), repo.cli("run", "010")):
            answer.refused("E_CONFIG_INVALID", *said)
        repo.write(path, valid)


def test_a_nested_project_can_name_shared_data_inside_the_repository(repo):
    project = repo / "models/churn"
    project.flow(["010"])
    project.builtin("010", "leakage")
    data = {split: f"../../dataset/{split}.csv" for split in ("train", "test")}
    project.describe(data=data, columns={"target": "y"})
    repo.write("dataset/train.csv", "x,y\n1.25,0\n3.5,1\n")
    repo.write("dataset/test.csv", "x,y\n2.75,0\n4.5,1\n")
    repo.commit()
    project.cli("advance").ok()
    repo.write("dataset/test.csv", "x,y\n1.25,0\n4.5,1\n")
    repo.gate().refused("1 row of ../../dataset/test.csv")
    project.describe(data=data | {"test": "../../../test.csv"})
    repo.gate().refused("leaves the repository")
