"""The scikit-learn project on the unchanged template, and a realistic way to break each phase."""

import hashlib
import json
import shutil

import pytest

from tests.support import CONFIG, TOP, Repo, needs, posix_only

SETTINGS = "work/checks/settings.json"
TRAIN, VALIDATION, TEST = (f"data/splits/{name}.csv" for name in ("train", "validation", "test"))
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}


def change_json(path, change):
    def apply(repo):
        value = json.loads(repo.read(path))
        change(value)
        repo.write(path, json.dumps(value))

    return apply


def append(path, text):
    return lambda repo: repo.write(path, repo.read(path) + (text(repo) if callable(text) else text))


def first_test_row(repo):
    return repo.read(TEST).splitlines()[1] + "\n"


def test_the_fixture_is_the_template_with_its_settings_filled_in(repo):
    repo.cli("init").ok()
    fixture = TOP / "fixtures/tumour-classifier"
    paths = [p for p in repo.git("ls-files", "--others").splitlines() if "/schemas/" not in p]
    assert [p for p in paths if (fixture / p).read_bytes() != (repo.path / p).read_bytes()] == [
        SETTINGS
    ]


def test_without_evidence_every_check_fails_and_names_its_file(repo):
    repo.cli("init").ok()
    repo.cli("run", "010").refused(f'{SETTINGS} needs "metrics" like this')
    repo.write(SETTINGS, (TOP / "fixtures/tumour-classifier" / SETTINGS).read_bytes())
    results = repo.cli("run", *(f"0{n}0" for n in range(2, 10)), "--json").refused().json["results"]
    wanted = [
        "data/raw",
        TRAIN,
        "baseline.json",
        "runs.json",
        "test.json",
        "slices.json",
        "requirements.txt",
        "MODEL_CARD.md",
    ]
    for result, file in zip(results, wanted, strict=True):
        assert (result["status"], file in result["stderr"], result["stderr"].count("\n")) == (
            "fail",
            True,
            1,
        )


def test_it_passes_from_m0_to_m8_with_complete_inputs(classifier):
    classifier.cli("install").ok()
    classifier.cli("advance", "M8", "--through").ok()
    classifier.cli("doctor", "--inputs").ok()


BREAKAGES = [
    (
        "010",
        change_json(SETTINGS, lambda s: s["metrics"][0].update(threshold="high")),
        'a number as its "threshold"',
    ),
    (
        "010",
        change_json(SETTINGS, lambda s: s["metrics"][1].pop("direction")),
        'needs a "direction"',
    ),
    ("020", append("data/raw/tumours.csv", "a row added by hand\n"), "is not the file that"),
    ("020", lambda repo: repo.write("data/raw/more/scraped.csv"), "is not in data/manifest.json"),
    (
        "020",
        change_json("data/manifest.json", lambda m: m["files"][0].update(licence=" ")),
        'no "licence"',
    ),
    ("030", append(TRAIN, first_test_row), f"1 row of {TEST} is also in {TRAIN}"),
    (
        "030",
        append(
            TRAIN,
            lambda repo: "9999," + first_test_row(repo).partition(",")[2].replace("\n", ".0\r\n"),
        ),
        "1 row of",
    ),
    ("030", append(TRAIN, lambda repo: first_test_row(repo).replace(".", "1.", 1)), "1 id of"),
    ("030", lambda repo: repo.write(TEST, repo.read(TEST).splitlines()[0]), "has no rows"),
    (
        "030",
        change_json(SETTINGS, lambda s: s["paths"].update(test="held-out.csv")),
        f'add it to the inputs of "030" in {CONFIG}',
    ),
    (
        "040",
        change_json("reports/baseline.json", lambda b: b["metrics"].update(accuracy=float("nan"))),
        "a finite number",
    ),
    (
        "050",
        change_json("reports/runs.json", lambda r: r.update(chosen="stump")),
        "was chosen, but logistic has",
    ),
    (
        "050",
        change_json("reports/baseline.json", lambda b: b["metrics"].update(accuracy=1)),
        "does not beat the baseline",
    ),
    (
        "060",
        change_json("reports/test.json", lambda t: t["metrics"].update(missed_malignant=0.2)),
        "misses its threshold of 0.1",
    ),
    (
        "060",
        change_json("reports/test.json", lambda t: t.update(run="stump")),
        "must be the chosen one",
    ),
    (
        "070",
        change_json("reports/slices.json", lambda s: s["noisy"]["metrics"].update(accuracy=0.7)),
        "noisy: accuracy drops by",
    ),
    (
        "070",
        change_json("reports/slices.json", lambda s: s.pop("large")),
        '"large" in reports/slices.json',
    ),
    (
        "080",
        append("requirements.txt", "pandas>=2\nscipy==1.*\n-r more.txt\n"),
        "pandas>=2, scipy==1.*, -r more.txt",
    ),
    (
        "080",
        lambda repo: repo.write("models/model.joblib", "retrained"),
        "is not the model that was evaluated",
    ),
    (
        "090",
        append("MODEL_CARD.md", "TODO: fairness\n"),
        '"Limitations" of MODEL_CARD.md is not filled in',
    ),
    (
        "090",
        change_json("reports/test.json", lambda t: t.update(modelSha256="0" * 64)),
        "does not name the evaluated model",
    ),
]


@pytest.mark.parametrize(("prefix", "damage", "words"), BREAKAGES, ids=[b[0] for b in BREAKAGES])
def test_each_phase_breaks(classifier, prefix, damage, words):
    damage(classifier)
    classifier.cli("run", prefix).refused(words)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_leak_is_seen_in_a_split_that_a_spreadsheet_saved(classifier, encoding):
    def save(text):
        classifier.write(TRAIN, text.replace(",", ";").replace("\n", "\r\n\r\n").encode(encoding))

    clean = classifier.read(TRAIN)
    save(clean)
    classifier.cli("run", "030").ok()
    save(clean + first_test_row(classifier))
    classifier.cli("run", "030").refused("1 row of")


@pytest.fixture
def fresh(once, tmp_path):
    """What `init` writes, with no evidence."""
    folder = once("ml-template", lambda folder: Repo.create(folder).cli("init").ok())
    return Repo(shutil.copytree(folder, tmp_path / "fresh"))


def configure(repo, paths=(), **settings):
    change_json(SETTINGS, lambda s: (s.update(settings), s["paths"].update(paths)))(repo)


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def compare(repo, train, test, **settings):
    """Check 030, with a validation split that is just an id."""
    configure(repo, **settings)
    repo.write(TRAIN, train)
    repo.write(TEST, test)
    repo.write(VALIDATION, "id\nheld-out\n")
    return repo.cli("run", "030")


LEAKS = {
    "pandas index": ("Unnamed: 0,id,x\n0,1,5\n", "Unnamed: 0,id,x\n7,2,5\n"),
    "arrow index": ("id,x,__index_level_0__\n1,5,0\n", "id,x,__index_level_0__\n2,5,7\n"),
    "unnamed index": (",id,x\n0,1,5\n", ",id,x\n7,2,5\n"),
    "name of the split": ("id,x,split\n1,5,train\n", "id,x,split\n2,5,test\n"),
    "decimal commas": ("id;x\n1;5,10\n", "id,x\n2,5.1\n"),
    "quoted decimal commas": ('id,x\n1,"1,234"\n', "id,x\n2,1.234\n"),
    "thousands": ('id,x\n1,"1,234"\n', "id,x\n2,1234\n"),
    "spaced thousands": ("id;x\n1;1 234,5\n", "id,x\n2,1234.5\n"),
    "blanked labels": ("id,x,label\n1,5,cat\n", "id,x,label\n2,5,?\n"),
    "exponent": ("id,x\n1,1e-05\n", "id,x\n2,0.00001\n"),
    "missing and boolean": ("id,x,y\n1,NA,TRUE\n", "id,x,y\n2,,True\n"),
    "decomposed accent": ("id,x\n1,caf\u00e9\n", "id,x\n2,cafe\u0301\n"),
    "line ends in a cell": ('id,x\r\n1,"a\r\nb"\r\n', 'id,x\n2,"a\nb"\n'),
    "case and order of columns": ("ID,X,y\n1,5,6\n", "y,x,id\n6,5,2\n"),
}


@pytest.mark.parametrize(("train", "test"), LEAKS.values(), ids=LEAKS)
def test_a_row_is_found_again_however_it_was_saved(fresh, train, test):
    compare(fresh, train, test).refused(f"1 row of {TEST} is also in {TRAIN}")


CLEAN = {
    "ids that overflow a float": ("id,x\n12e45678,1\n", "id,x\n98e76543,2\n"),
    "ids that look like one number": ("id,x\n0001E2,1\n", "id,x\n000100,2\n"),
    "ids and labels": ("id,label\n1,cat\n", "id,label\n2,cat\n"),
    "a header in capitals": ("ID,x\n1,5\n", "Id,x\n2,6\n"),
    "decimal commas": ("id;x\n1;5,1\n", "id,x\n2,51\n"),
}


@pytest.mark.parametrize(("train", "test"), CLEAN.values(), ids=CLEAN)
def test_clean_splits_pass(fresh, train, test):
    compare(fresh, train, test).ok("no overlap")


UNREADABLE = {
    "open quote": ('id,x\n1,"10\n3,30\n', f"line 2 of {TRAIN} has a stray quote"),
    "two stray quotes": ('id,x\n1,"10\n3,30\n4,40"\n', f"line 2 of {TRAIN} opens a quote"),
    "cp1251": ("id,x\n1,\u0434\u0430\n".encode("cp1251"), f"line 2 of {TRAIN} is not UTF-8"),
    "binary": (b"PAR1\x15\x04\0\0PAR1", f"{TRAIN} is not text"),
    "short row": ("id,x\n\n1\n", f"line 3 of {TRAIN} has 1 cell(s), and the header has 2"),
    "column twice": ("id,x,x\n1,2,3\n", 'the column "x" twice'),
    "empty id": ("id,x\n,2\n", 'a row whose "id" is empty'),
    "other columns": ("id,renamed\n1,30\n", "no feature in common"),
    "words for numbers": ("id,x\n1,thirty\n", 'writes "x" as words'),
    "other notation": ("id,x\n1,30%\n", f'{TRAIN} writes "x" as 9%, {TEST} as 9'),
}


@pytest.mark.parametrize(("train", "cause"), UNREADABLE.values(), ids=UNREADABLE)
def test_a_split_that_cannot_be_judged_is_refused_with_the_cause(fresh, train, cause):
    compare(fresh, train, "id,x\n3,30\n").refused(cause)


def test_lfs_pointers_are_not_splits(fresh):
    other = POINTER.replace("0", "1").replace("size 12", "size 34")
    compare(fresh, POINTER, other, idColumn=None).refused("run `git lfs pull`")


def test_parquet_is_refused_for_its_format(fresh):
    configure(fresh, {"train": "data/splits/train.parquet"})
    fresh.write("data/splits/train.parquet", b"PAR1\x15\x04\xff\nPAR1")
    assert "idColumn" not in fresh.cli("run", "030").refused("write it as CSV").text


def test_one_file_is_not_two_splits(fresh):
    compare(fresh, "id,x\n1,5\n", "", paths={"test": f"./{TRAIN}"}).refused("for two splits")


def test_the_settings_that_a_refusal_names_are_a_way_on(fresh):
    texts = 'id,x\n1,"Dear Ann,\nyes, gladly"\n', "id,x\n2,no\n"
    compare(fresh, *texts).refused('"multilineCells"')
    compare(fresh, *texts, multilineCells=True).ok()
    compare(fresh, "id,species\n1,a\n", "id,species\n2,a\n").refused('"labelColumns"')
    compare(fresh, "id,species\n1,a\n", "id,species\n2,a\n", labelColumns=["Species"]).ok()
    compare(fresh, "id,species\n1,a\n", "id,species\n1.0,b\n").refused(f"1 id of {TEST}")


@pytest.mark.parametrize(
    ("pattern", "file", "is_covered"),
    [
        ("reports/*.json", "reports/old/baseline.json", False),
        ("reports/[^b]*.json", "reports/baseline.json", False),
        ("reports", "reports/../baseline.json", False),
        ("**", "../baseline.json", False),
        ("reports/**/*.json", "reports/baseline.json", True),
        ("rep*", "reports/old/baseline.json", True),
    ],
)
def test_the_guard_reads_inputs_as_phasegate_does(fresh, pattern, file, is_covered):
    fresh.configure(checks={"040": {"inputs": [pattern]}})
    metric = {"name": "f1", "direction": "max", "threshold": 0.9}
    configure(fresh, {"baseline": file}, metrics=[metric])
    fresh.write(file, '{"metrics": {"f1": 0.5}}')
    fresh.cli("run", "040").expect(*((0, "0.5") if is_covered else (1, "add it to the inputs")))


def list_in_manifest(repo, path, content):
    entry = {"path": path, "sha256": sha256(content), "source": "made up", "licence": "CC0"}
    repo.write("data/manifest.json", json.dumps({"files": [entry]}))


@pytest.mark.parametrize(("listed", "autocrlf"), [("a\nb\n", "true"), ("a\r\nb\r\n", "false")])
def test_provenance_holds_in_a_clone_with_other_line_ends(fresh, listed, autocrlf):
    fresh.write("data/raw/rows.csv", "a\nb\n")
    list_in_manifest(fresh, "data/raw/rows.csv", listed)
    fresh.commit()
    clone = fresh.clone("clone", "--config", f"core.autocrlf={autocrlf}")
    assert (clone.path / "data/raw/rows.csv").read_bytes() != listed.encode()
    clone.cli("run", "020").ok()


def test_line_ends_count_in_a_binary_file(fresh):
    fresh.write("data/raw/scan.bin", "\0\r\n")
    list_in_manifest(fresh, "data/raw/scan.bin", "\0\n")
    fresh.cli("run", "020").refused("is not the file that")


def test_provenance_overlooks_clutter_and_how_a_name_is_spelled(fresh):
    for name in ("cafe\u0301.csv", ".ipynb_checkpoints/a-checkpoint.csv", "Thumbs.db", "~$a.xlsx"):
        fresh.write(f"data/raw/{name}", "a\n")
    list_in_manifest(fresh, "data\\raw\\caf\u00e9.csv", "a\n")
    fresh.cli("run", "020").ok("1 data file(s)")


def test_an_lfs_pointer_is_not_data_even_if_its_hash_is_listed(fresh):
    fresh.write("data/raw/rows.csv", POINTER)
    list_in_manifest(fresh, "data/raw/rows.csv", POINTER)
    fresh.cli("run", "020").refused("run `git lfs pull`")


def package(repo, name="requirements.txt", text="numpy==2.2.1\n", digest=None):
    repo.configure()
    configure(repo, {"requirements": name, "model": "model"})
    repo.write(name, text)
    if not digest:
        repo.write("model", "weights")
    repo.write("reports/test.json", json.dumps({"modelSha256": digest or sha256("weights")}))
    return repo.cli("run", "080")


@needs("sha256sum")
def test_a_model_folder_has_the_hash_that_the_manual_computes(fresh):
    for name in ("config.json", "a/weights.bin", "a-b.bin", "Z z.bin"):
        fresh.write(f"model/{name}", name)
    recipe = "find . -type f | LC_ALL=C sort | tr '\\n' '\\0' | xargs -0 sha256sum | sha256sum"
    assert recipe in (TOP / "docs/scripts.md").read_text("utf-8")
    digest = (fresh / "model").run("sh", "-c", recipe).ok().out[:64]
    package(fresh, digest=digest).ok()
    fresh.write("model/a/weights.bin", "retrained")
    package(fresh, digest=digest).refused("is not the model that was evaluated")


def test_a_lock_file_pins_and_other_formats_are_refused_briefly(fresh):
    lock = 'version = 1\n\n[[package]]\nname = "numpy"\nversion = "2.2.1"\n'
    package(fresh, "uv.lock", lock).ok("1 dependencies are pinned")
    package(fresh, "environment.yml", "dependencies:\n- numpy\n").refused("cannot read")
    assert len(package(fresh, text="numpy\n" * 9000).refused("does not pin 9000").text) < 1000


@posix_only
def test_accents_survive_an_ascii_locale(fresh):
    metric = {"name": "pr\u00e9cision", "direction": "max", "threshold": 0.9}
    configure(fresh, {"baseline": "r\u00e9sum\u00e9.json"}, metrics=[metric])
    fresh.write("r\u00e9sum\u00e9.json", json.dumps({"metrics": {"pr\u00e9cision": 0.5}}))
    fresh.configure(launcher=["env", *map("=".join, ASCII_LOCALE.items())])
    fresh.cli("run", "010", "040").ok("pr\u00e9cision must be", "baseline pr\u00e9cision: 0.5")


@needs("ruff")
@pytest.mark.parametrize("template", ["ml", "minimal"])
def test_ruff_with_its_defaults_leaves_the_scripts_alone(repo, template):
    repo.cli("init", "--template", template).ok()
    repo.run("ruff", "format", "--isolated", "--diff").ok("already formatted")
    repo.run("ruff", "check", "--isolated").ok()
