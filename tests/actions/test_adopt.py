import json
import os
import shutil

import duckdb
import pytest
import yaml

from phasegate_hooks.actions.adoption.scaffold import ML_VERSION
from tests.ml.support import check, write
from tests.support import CONFIG, ML, PHASES, TOP, Repo, entry, posix_only, started, state

DVC_FILE = "outs:\n- md5: 0123456789abcdef0123456789abcdef\n  hash: md5\n  path: {}\n"


def table(start, header="id,age,label"):
    rows = (f"{n},{n * 7 % 101}.5,{n % 2}" for n in range(start, start + 12))
    return "\n".join([header, *rows]) + "\n"


def splits(repo, *paths, **options):
    for n, path in enumerate(paths):
        repo.write(path, table(20 * n, **options))


def adopted(repo, *flags):
    answer = repo.cli("adopt", "--json", *flags).ok().json
    assert repo.cli("validate", "--json").json == {"ok": True, "problems": [], "warnings": []}
    return answer


def files(repo):
    return {it: it.read_bytes() for it in repo.path.glob("[!.]*/**/*") if it.is_file()} | {
        it: it.read_bytes() for it in repo.path.glob(".dsh-ml-phase/**/*.*")
    }


def test_cookiecutter_data_science(repo):
    repo.write(".gitignore", "/data/\n")
    for path in ("data/external/.gitkeep", "data/raw/export.csv", "models/.gitkeep"):
        repo.write(path)
    for path in ("churn/modeling/train.py", "tests/test_data.py", "tests/data/train.csv"):
        repo.write(path)
    for path in ("models/model.pkl", "requirements.txt", "env/pyvenv.cfg", "env/x/test.csv"):
        repo.write(path)
    splits(repo, "data/processed/train.csv", "data/processed/test.csv")
    repo.write("data/processed/test_predictions.csv", "id,prediction\n")
    repo.edit("data/processed/test.csv", "21,46.5,1", "21,7.5,1")
    assert adopted(repo)["found"] == {
        "data.train": "data/processed/train.csv",
        "data.test": "data/processed/test.csv",
        "columns.target": "label",
        "columns.id": "id",
        "task": "classification",
        "model": "models/model.pkl",
        "predictions.test": "data/processed/test_predictions.csv",
        "sources": ["data/raw"],
        "lock": "requirements.txt",
    }
    repo.cli("run", "031").refused("data/processed/test.csv row 2")
    repo.cli("status").ok("acceptance needs accept")
    assert repo.run("git", "rev-parse", "HEAD").code


def test_a_dvc_pipeline_with_parquet(repo, tmp_path):
    (repo.path / "data/prepared").mkdir(parents=True)
    for n, split in enumerate(("train", "val", "test")):
        rows = repo.write(tmp_path / "rows.csv", table(20 * n, "ID,customer_id,Target"))
        duckdb.read_csv(str(rows)).write_parquet(f"{repo.path}/data/prepared/{split}.parquet")
    repo.write("data/export.xml.dvc", DVC_FILE.format("export.xml"))
    made = {"cmd": "python train.py", "outs": [{"path": "model.pkl", "md5": "0" * 32}]}
    repo.write("dvc.lock", json.dumps({"schema": "2.0", "stages": {"train": made}}))
    repo.write("outputs/test.csv", "id,score\n1,0.5\n")
    repo.write("pdm.lock")
    repo.write("docs/model-card.md")
    answer = adopted(repo)
    assert answer["found"] == {
        "data.train": "data/prepared/train.parquet",
        "data.validation": "data/prepared/val.parquet",
        "data.test": "data/prepared/test.parquet",
        "columns.target": "Target",
        "columns.id": "ID",
        "task": "classification",
        "model": "model.pkl",
        "predictions.test": "outputs/test.csv",
        "sources": ["data/export.xml"],
        "lock": "pdm.lock",
        "card": "docs/model-card.md",
        "dvc": ["data/export.xml.dvc", "dvc.lock"],
    }
    assert answer["candidates"] == {"columns.group": ["customer_id"]}
    assert "\nfile: pdm.lock" in repo.read("work/checks/080-pinned.check.yml")
    assert "\nfile: docs/model-card.md" in repo.read("work/checks/090-card.check.yml")
    repo.cli("run", "031").ok("no leak in 36 rows")


@pytest.mark.parametrize(
    ("layout", "train"),
    [
        ("corpus/{split}/part-{n}.jsonl", "corpus/train"),
        ("corpus/{split}-0000{n}-of-00002.jsonl", "corpus/train-*.jsonl"),
    ],
)
def test_json_lines(repo, layout, train):
    for split, n in ((split, n) for split in ("train", "dev", "test") for n in range(2)):
        row = {"text": f"{split} {n}", "label": ["good", "bad", "so-so"][n]}
        repo.write(layout.format(split=split, n=n), json.dumps(row) + "\n")
    repo.write("out/best/config.json")
    repo.write("out/best/model.safetensors")
    answer = adopted(repo)
    assert answer["found"]["data.train"] == train
    assert answer["found"]["data.validation"] == train.replace("train", "dev")
    assert (answer["found"]["task"], answer["found"]["model"]) == ("classification", "out/best")
    assert answer["candidates"] == {"columns.text": ["text"]}
    repo.write(layout.format(split="test", n=1), '{"text": "train 0", "label": "good"}\n')
    repo.cli("run", "031").refused("the same features")


@pytest.mark.parametrize(
    "paths",
    [("KDDTrain+.csv", "KDDTest+.csv"), ("TRAIN.csv", "TEST.csv"), ("myTrain.csv", "myTest.csv")],
)
def test_a_split_is_known_by_its_name_in_any_case(repo, paths):
    splits(repo, *paths)
    found = adopted(repo)["found"]
    assert (found["data.train"], found["data.test"]) == paths


def test_a_review_folds_what_is_generated_and_nothing_that_people_decide(repo):
    adopted(repo)
    generated = ["evidence/060.json", "runs/train.json", "schemas/ml.json"]
    decided = ["state.json", "phases.yml", "ml.yml", "config.yml", "signers", "reviews/080.json"]
    paths = [*(f".dsh-ml-phase/{it}" for it in generated + decided), "work/checks/060-m.check.yml"]
    marks = repo.git("check-attr", "linguist-generated", *paths).splitlines()
    assert [it.endswith(": set") for it in marks] == [True] * 3 + [False] * 7


def test_image_folders(repo):
    for n, path in enumerate(f"{s}/{c}" for s in ("train", "test") for c in ("cat", "dog")):
        repo.write(f"images/{path}/{n}.png", b"\x89PNG" + bytes([n % 3]))
    repo.write("src/train/loop.py")
    said = repo.cli("adopt").ok("images/train", "classification", "1. Look for leaks").out
    assert "columns.target" not in said
    repo.cli("run", "031").refused("images/test/dog/3.png")


def test_without_splits_it_names_the_tables_and_status_the_next_key(repo):
    repo.write("data/all.csv", table(0))
    repo.cli("adopt").ok(
        "no file or folder is named like a split, among data/all.csv",
        "Fill in task, data.train, data.test, columns.target",
        "id: phasegate-push",
        "phasegate install",
        "phasegate verify --attested",
    )
    repo.cli("status").ok("acceptance needs task")


def test_several_candidates_are_listed_and_none_is_taken(repo):
    splits(repo, "v1/train.csv", "v1/test.csv", "v2/train.csv", "v2/test.csv", "v1/val.csv")
    repo.write("models/a.joblib")
    repo.write("models/b.onnx")
    repo.commit()
    other = repo.clone("other")
    repo.cli("adopt").ok("candidates: v1/train.csv, v2/train.csv")
    assert "Candidates: models/a.joblib, models/b.onnx" in repo.read(ML)
    repo.cli("run", "030").refused("needs data.train")
    answer = adopted(other, "--train", "v2/train.csv")
    assert answer["found"]["data.test"] == "v2/test.csv"
    assert answer["candidates"]["data.validation"] == ["v1/val.csv"]


def columns(start, *names, size=12):
    rows = range(start, start + size)
    made = {
        "id": rows,
        "age": [n * 7 % 101 + 0.5 for n in rows],
        "sick": [n % 2 for n in rows],
        "label": [n % 2 for n in rows],
        "y_pred": [n % 2 for n in rows],
        "kfold": [n % 3 for n in rows],
        "split": ["Test" if n % 4 == 0 else "train" for n in rows],
        "image": [f"{n}.png" for n in rows],
    }
    return {name: made[name] for name in names}


LAYOUTS = {
    "labels apart, beside the raw file": (
        {
            "data/raw_export.csv": columns(0, "age", "sick", size=40),
            "data/X_train.csv": columns(0, "age"),
            "data/y_train.csv": columns(0, "sick"),
            "data/X_test.csv": columns(20, "age"),
            "data/y_test.csv": columns(20, "sick"),
            "sample_submission.csv": columns(20, "id", "sick"),
        },
        {
            "data.test": {"path": "data/X_test.csv", "labels": "data/y_test.csv"},
            "columns.target": None,
            "predictions.test": None,
            "task": "classification",
            "sources": ["data/raw_export.csv"],
        },
    ),
    "savetxt, in a folder for each split": (
        {
            "train/features.csv": "1.5,2\n2.5,3\n3.5,1\n",
            "train/labels.csv": "0\n1\n1\n",
            "test/features.csv": "4.5,2\n5.5,3\n",
            "test/labels.csv": "0\n1\n",
        },
        {"data.test": {"path": "test/features.csv", "header": False, "labels": "test/labels.csv"}},
    ),
    "one table": (
        {"all.csv": columns(0, "age", "split", "label"), "preds.csv": columns(0, "y_pred")},
        {
            "data.test": {"path": "all.csv", "where": {"split": "Test"}},
            "predictions.test": {"path": "preds.csv", "prediction": "y_pred"},
            "sources": ["all.csv"],
        },
    ),
    "lists of ids": (
        {
            "all.csv": columns(0, "id", "age", "label"),
            "splits/train.txt": "0\n1\n2\n3\n",
            "splits/test.txt": "5\n4\n",
        },
        {"data.test": {"path": "all.csv", "ids": "splits/test.txt"}, "columns.id": "id"},
    ),
    "a competition with folds": (
        {
            "input/train.csv": columns(0, "id", "sick", "age"),
            "input/train_folds.csv": columns(0, "id", "sick", "age", "kfold"),
            "input/test.csv": columns(20, "id", "age"),
            "oof.csv": columns(0, "id", "y_pred"),
            "submission.csv": columns(20, "id", "sick"),
        },
        {
            "data.train": {"path": "input/train_folds.csv", "folds": "kfold"},
            "data.test": None,
            "columns.target": "sick",
            "predictions.folds": {"path": "oof.csv", "prediction": "y_pred"},
            "predictions.test": None,
            "sources": ["input/train.csv"],
        },
    ),
    "a test split with -1 for labels": (
        {
            "train.csv": columns(0, "age", "label"),
            "dev.csv": columns(20, "age", "label"),
            "test.csv": columns(40, "age") | {"label": [-1] * 12},
        },
        {"data.test": "dev.csv", "data.validation": None},
    ),
    "names of images": (
        {
            "train.csv": columns(0, "image", "label"),
            "test.csv": columns(12, "image", "label"),
            **{f"images/{n}.png": f"picture {n}" for n in range(24)},
        },
        {"data.test": {"path": "test.csv", "files": "images"}, "columns.file": "image"},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_found_and_can_be_checked(repo, layout, monkeypatch):
    contents, expected = LAYOUTS[layout]
    monkeypatch.chdir(repo.path)
    for path, content in contents.items():
        write(path, content)
    found = repo.cli("adopt", "--json").ok().json["found"]
    assert {key: found.get(key) for key in expected} == expected
    ml = yaml.safe_load(repo.read(ML))
    assert ml["version"] == ML_VERSION
    check("leakage", data=ml["data"], columns=ml["columns"]).passes()


def test_a_split_without_labels_is_called_that_and_the_source_is_not_guessed(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    write("train.csv", columns(0, "age", "sick"))
    write("test.csv", columns(20, "age"))
    write("regions.csv", "a,b\nx,1\n")
    answer = adopted(repo, "--test", "test.csv")
    assert answer["found"].keys() == {"data.train", "columns.target", "task"}
    assert answer["candidates"]["sources"] == ["regions.csv", "train.csv"]
    assert "test.csv is unlabelled" in answer["warnings"][0]


def test_the_models_of_mlflow_are_a_glob(repo):
    for run in "ab":
        repo.write(f"mlruns/0/{run * 32}/artifacts/model/MLmodel")
    assert adopted(repo)["found"]["model"] == "mlruns/0/*/artifacts/model"


def test_flags_win_and_a_second_run_changes_nothing(repo):
    splits(repo, "a/one: #1.csv", "a/two.csv", header="key,y,null")
    flags = ["--project", "..", "--train", "one: #1.csv", "--test", "two.csv", "--id", "KEY"]
    flags += ["--target", "null", "--model", "m.bin", "--accept", "RMSE <= 3", "--accept=r2>=-.5"]
    found = (repo / "a").cli("adopt", "--json", *flags).ok().json["found"]
    assert (found["data.train"], found["model"]) == ("a/one: #1.csv", "a/m.bin")
    assert (found["columns.id"], found["task"]) == ("key", "regression")
    repo.cli("run", "010", "030").ok("rmse at most 3.0, r2 at least -0.5")
    before = files(repo)
    repo.cli("adopt").ok("nothing was changed")
    repo.cli("adopt", "--target", "y").ok("not applied; set columns.target there")
    assert files(repo) == before
    for file in (it for it in before if it.suffix == ".yml"):
        first, *rest = file.read_text().splitlines()
        assert (file.parent / first.partition("$schema=")[2]).is_file()
        assert f"version: {ML_VERSION if file.name == 'ml.yml' else 1}" in rest


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--accept roc_auc", "with the quotes"),
        ("--accept f1>=nan", "is no bar"),
        ("--accept f1>=0,8", "is no bar"),
        ("--accept speed>=1", "use one of accuracy"),
        ("--accept rmse>=3", "write 'rmse<=3.0'"),
        ("--accept f1>=.8 --accept f1>=.9", "two bars"),
        ("--accept f1>=.8 --task regression", "no metric for regression"),
        ("--train ../train.csv", "not inside the project"),
        ("--project typo", "there is no folder typo"),
        ("--test tset.csv", "matches no file"),
        ("--target lable", "name one of label"),
    ],
)
def test_a_wrong_flag_writes_nothing(repo, flags, said):
    splits(repo, "train.csv")
    repo.cli("adopt", *flags.split()).refused(said)
    assert repo.git("status", "--short") == "?? train.csv"


def test_what_is_there_is_kept_and_worked_around(repo):
    repo.write("train.csv", "a,y\nGrüße,1\n".encode("cp1252"))
    repo.write(".gitignore", "ml.yml\n")
    repo.check("030", "true")
    repo.write(CONFIG, "jobs: 2\n")
    repo.cli("adopt").ok(
        "is not UTF-8", "config.yml was kept", "M8 has no review", "git ignores .dsh"
    )
    assert (repo.path / "work/checks/031-schema.check.yml").exists()
    assert '"030"' not in repo.read(PHASES)
    assert repo.read(CONFIG) == "jobs: 2\n"
    before = files(repo)
    (repo.path / PHASES).unlink()
    assert repo.cli("adopt", "--json").json["written"] == [PHASES]
    assert files(repo) == before


@pytest.mark.parametrize(
    ("description", "has_leakage"),
    [
        ("task: scores\ndata: {train: train.csv}", False),
        ("task: regression\ndata: {train: {path: train.csv, labels: y.csv}}", True),
    ],
)
def test_a_description_that_exists_says_which_checks_apply(repo, description, has_leakage):
    splits(repo, "train.csv", "test.csv")
    repo.write(ML, f"version: 2\n{description}\n")
    assert "columns.target" not in repo.cli("adopt").ok().text
    checks = " ".join(file.name for file in (repo.path / "work/checks").iterdir())
    assert ("-leakage" in checks, "contamination" in checks) == (has_leakage, not has_leakage)


def test_a_description_whose_split_has_no_path_yet_is_taken(repo):
    repo.write(ML, "version: 2\ndata: {train: {folds: fold}}\n")
    repo.cli("adopt").ok("kept  .dsh-ml-phase/ml.yml")


def test_a_project_with_the_old_templates_scripts_can_move_over_as_it_is_told(repo):
    shutil.copytree(TOP / "fixtures/release-0.1.0/projects/ml", repo.path, dirs_exist_ok=True)
    repo.state = state("M0", entry(None, "M0"))
    repo.commit()
    said = repo.cli("adopt").refused("scripts of its own", "uses: NAME").text
    assert repo.git("status", "--short") == ""
    repo.git(*said.partition("  git ")[2].splitlines()[0].split())
    repo.cli("adopt", "--accept", "f1>=0.8").ok()
    repo.gate().ok()


def test_someone_who_works_alone_can_take_the_review_out_as_told(repo):
    adopted(repo, "--accept", "f1>=0.8")
    assert "\nattestations: true\n" in repo.read(CONFIG)
    review = "work/checks/091-review.check.yml"
    assert 'take "091" out of phases.yml' in repo.read(review)
    repo.state = state("M0", entry(None, "M0"))
    repo.commit()
    repo.edit(PHASES, '        - "091"\n', "")
    repo.git("rm", "--quiet", review)
    repo.gate().ok()


def test_outside_a_repository(tmp_path):
    Repo(tmp_path / "home").cli("adopt").refused("git init")


@posix_only
def test_on_a_terminal_it_asks_until_the_answer_will_do(repo):
    splits(
        repo, "v1/train.csv", "v1/test.csv", "v2/train.csv", "v2/test.csv", header="id,price,kind"
    )
    keyboard, terminal = os.openpty()
    started.callback(os.close, keyboard)
    process = repo.start("phasegate", "adopt", stdin=terminal, stdout=terminal)
    os.close(terminal)
    os.write(keyboard, b"2\nprize\nprice\nranking\n2\nf1>=1\nmae<=2\n")
    shown = b""
    while b"3. Commit" not in shown:
        shown += os.read(keyboard, 4096)
    assert process.wait(60) == 0
    assert b'has no column "prize"' in shown
    for line in ("train: v2/train.csv", "target: price", "task: regression", "mae: {max: 2.0}"):
        assert line in repo.read(ML)
