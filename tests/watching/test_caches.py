"""A cache keeps the inputs that it was made from, and no input drops out in silence."""

import hashlib

import pytest

from tests.capture.support import RECORD, libraries
from tests.lineage.support import source, verdict
from tests.lineage.test_fresh import fails, passes
from tests.support import ML, posix_only
from tests.watching.support import TRAIN, listed, record

pytestmark = posix_only

BY_HAND = """\
if not os.path.exists({0!r}):
    os.makedirs(os.path.dirname({0!r}), exist_ok=True)
    open({0!r}, "w").write(open("data/more.csv").read())
open({0!r}).read()
"""
MEMOIZED = """\
import joblib
@joblib.Memory({0!r}, verbose=0).cache
def load(): return open("data/more.csv").read()
load()
"""
COMMAND = ("--", "python", "train.py")


@pytest.fixture
def cached(project):
    project.write("data/more.csv", "first")
    project.describe(sources=[source("data/more.csv")])
    return project


@pytest.mark.parametrize(
    ("code", "cache", "named"),
    [
        (BY_HAND, ".cache/rows.pkl", ".cache/rows.pkl"),
        (BY_HAND, "../elsewhere/rows.pkl", "elsewhere/rows.pkl"),
        pytest.param(MEMOIZED, ".cache", ".cache/joblib", marks=libraries),
        pytest.param(MEMOIZED, "cache", "cache/joblib", marks=libraries),
        pytest.param(MEMOIZED, "../elsewhere", "elsewhere/joblib", marks=libraries),
    ],
)
def test_a_cache_keeps_its_inputs_wherever_it_lies(cached, code, cache, named):
    cached.write("train.py", TRAIN + code.format(cache))
    record(cached, *COMMAND).ok()
    assert "warning" not in record(cached).ok().text
    assert "data/more.csv" in listed(cached)[0]
    cached.write("data/more.csv", "shuffled")
    assert fails(cached).startswith("data/more.csv changed")
    said = record(cached).refused(f"{named}, which an earlier run wrote, but data/more.csv has").err
    assert ("To be sure, stop now" in said) == (code is MEMOIZED)
    cached.run("rm", "-r", cache).ok()
    record(cached).ok()
    passes(cached)


@libraries
def test_a_pipelines_cache_is_stale_once_a_transformers_code_changes(project):
    project.write(
        "lib/steps.py",
        "from sklearn.base import BaseEstimator\nclass Double(BaseEstimator):\n"
        "    def fit(self, X, y): return self\n    def transform(self, X): return [[X[0][0] * 2]]\n",
    )
    fit = (
        "from lib.steps import Double\nfrom sklearn import dummy, pipeline\n"
        "pipeline.make_pipeline(Double(), dummy.DummyRegressor(), memory='.cache').fit([[1]], [1])"
    )
    project.write("train.py", TRAIN + fit)
    record(project, *COMMAND).ok()
    project.edit("lib/steps.py", "* 2", "* 1")
    record(project).refused("reused .cache/joblib", "lib/steps.py has changed")


@libraries
def test_a_cache_from_a_run_that_was_not_recorded_is_never_fresh(cached):
    cached.write("train.py", TRAIN + MEMOIZED.format("../elsewhere"))
    cached.run("python", "train.py").ok()
    record(cached, *COMMAND).ok("elsewhere/joblib, which no recorded run made")
    assert "reused a cache outside the repository" in fails(cached)
    assert "elsewhere" not in cached.read(RECORD)


@libraries
def test_the_cache_of_datasets_follows_its_source(cached, monkeypatch):
    pytest.importorskip("datasets")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    load = "import datasets; datasets.load_dataset('csv', data_files={'train': 'data/more.csv'})"
    cached.write("data/more.csv", "a\n1\n")
    cached.write("lib/mapping.py", "def more(row): return {'b': 1}")
    mapping = "from lib.mapping import more; "
    cached.write("train.py", f"{TRAIN}{mapping}{load}.map(lambda row: more(row))")
    record(cached, *COMMAND).ok()
    cached.edit("train.py", "import datasets;", "import datasets, sys;")
    assert "warning" not in record(cached).ok().text
    cached.write("data/more.csv", "a\n2\n")
    assert fails(cached).startswith("data/more.csv changed")
    record(cached).ok()
    passes(cached)
    cached.edit("lib/mapping.py", "1", "22")
    record(cached).refused(".arrow, which an earlier run wrote, but lib/mapping.py has changed")


def test_a_cache_that_another_run_has_written_over_is_never_fresh(cached):
    cached.write("train.py", TRAIN + BY_HAND.format(".cache/rows.pkl"))
    record(cached, *COMMAND).ok()
    cached.write(".cache/rows.pkl", "from other data", settled=True)
    record(cached).ok("which no recorded run made")
    assert "record train reused .cache, which no recorded run made" in fails(cached)


def test_what_another_record_wrote_outside_the_repository_keeps_its_inputs(cached):
    cached.write(
        "prepare.py",
        'open("../x.bin", "w").write(open("data/more.csv").read()), open("p.log", "w")',
    )
    cached.write("train.py", f'{TRAIN}open("../x.bin").read()')
    record(cached, "--", "python", "prepare.py", name="prepare").ok()
    record(cached, *COMMAND).ok()
    cached.write("data/more.csv", "second")
    assert fails(cached).startswith("data/more.csv changed")
    record(cached).refused("run `phasegate record prepare`, and then `phasegate record train`")


def test_a_source_that_drops_out_fails_fresh_until_it_is_no_longer_declared(cached):
    cached.write("rates.txt")
    cached.write("train.py", f'{TRAIN}open("data/more.csv").read(), open("rates.txt").read()')
    record(cached, *COMMAND).ok()
    cached.write("train.py", TRAIN)
    record(cached).ok("did not read the source data/more.csv", "no longer reads rates.txt")
    record(cached).ok()
    assert "the source data/more.csv is no longer behind record train" in fails(cached)
    cached.describe(sources=[source("data/raw")])
    record(cached, "--last-run").ok()
    passes(cached)


def test_the_pin_of_a_source_that_it_read_moves_and_no_other(cached):
    old, new = (hashlib.sha256(text).hexdigest() for text in (b"first", b"second"))
    cached.write("data/other.csv", "changed")
    pinned = [source("data/more.csv", sha256=old), source("data/other.csv", sha256="a" * 64)]
    cached.describe(sources=pinned)
    cached.write("train.py", f'{TRAIN}open("data/more.csv").read()')
    cached.write("data/more.csv", "second")
    before = cached.read(ML)
    record(cached, *COMMAND).ok(f"moved from sha256 {old[:12]} to {new[:12]}", f"{RECORD} {ML}")
    assert cached.read(ML) == before.replace(old, new)
    assert "the source data/other.csv does not have the sha256" in verdict(cached, "010")[1]
