"""The scikit-learn project on the unchanged template, and a realistic way to break each phase."""

import json

import pytest

from tests.support import CONFIG, TOP

SETTINGS = "work/checks/settings.json"
TRAIN, TEST = "data/splits/train.csv", "data/splits/test.csv"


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
