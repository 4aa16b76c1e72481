import hashlib
import shutil

import pytest

from tests.lineage.support import gated, inputs_of, source, verdict
from tests.support import needs

DIGEST = hashlib.sha256(b"a\r\n").hexdigest()


def judged(repo, *sources, options=()):
    if sources:
        repo.describe(sources=list(sources))
    repo.git("add", "--all")
    return verdict(repo, "010", *options)


def fault(repo, *sources, **more):
    passed, output = judged(repo, *sources, **more)
    assert not passed, output
    return output.splitlines()[-1]


@pytest.fixture
def project(repo):
    repo.write(".gitignore", "*.csv\n")
    for path in ("raw/a.csv", "raw/README", "empty/.gitkeep", "kept/a.txt"):
        repo.write(path, "a\r\n")
    return gated(repo)


def test_git_or_a_digest_pins_a_source(project):
    other_spelling = {"path": "./kept/", "from": "the\nweb", "license": "MIT"}
    assert judged(project, other_spelling, source("raw/a.csv", sha256=DIGEST.upper())) == (
        True,
        "kept: 1 file, pinned by git; from the web; licence MIT\n"
        "raw/a.csv: 1 file, pinned by sha256; from an export; licence CC0\n"
        "2 sources are described and pinned\n",
    )


@pytest.mark.parametrize(
    ("sources", "said"),
    [
        ([None], "names no source of the data; fill in `sources: [{path: data/raw"),
        ([{"path": "kept", "from": " "}], "the source kept lacks `from` and `licence`"),
        ([source("kept"), source(None)], "sources[1] lacks `path`"),
        ([source("empty")], "the source empty is absent; fetch it"),
        (
            [source("raw/a.csv")],
            f"git ignores it, and no DVC hash covers it; add `sha256: {DIGEST}`",
        ),
        ([source("kept/a.txt", sha256="a" * 64)], f"or write `sha256: {DIGEST}` if the change"),
    ],
)
def test_what_a_source_lacks_is_named(project, sources, said):
    assert said in fault(project, *sources)


@needs("sha256sum")
def test_a_folder_is_pinned_by_the_digest_of_its_listing(project):
    digest = (project / "raw").run("sh", "-c", "sha256sum README a.csv | sha256sum").out[:64]
    assert f"ignores raw/a.csv, and no DVC hash covers it; add `sha256: {digest}`" in fault(
        project, source("raw")
    )
    assert judged(project, source("raw", sha256=digest), options=["--staged"])[0]
    project.write("raw/b.csv")
    assert "does not have the sha256" in fault(project)


def test_a_digest_taken_from_the_disk_holds_where_git_converts_line_ends(project):
    project.write(".gitattributes", "* text=auto\n")
    assert judged(project, source("kept/a.txt", sha256=DIGEST), options=["--staged"])[0]


def test_a_large_blob_and_an_lfs_pointer_go_by_their_content(project):
    project.write("kept/large", large := b"x" * 2**21)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{DIGEST}\nsize 3\n"
    project.write("kept/pointer", pointer)
    digest = hashlib.sha256(large).hexdigest()
    sources = source("kept/large", sha256=digest), source("kept/pointer", sha256=DIGEST)
    for options in (["--staged"], ["--staged"], []):
        assert judged(project, *sources, options=options)[0]


def test_dvc_pins_a_folder_an_import_and_a_stages_output(piped):
    sources = map(source, ["data/raw/deep", "data/labels.csv", "features"])
    passed, output = judged(piped, *sources)
    assert passed, output
    assert [line.split("; ")[0] for line in output.splitlines()[:3]] == [
        "data/raw/deep: 1 file, pinned by data/raw.dvc",
        "data/labels.csv: 1 file, pinned by data/labels.csv.dvc",
        "features: 1 file, pinned by dvc.lock",
    ]
    piped.write("features/x1.csv", "other")
    assert "or `dvc repro features@1-kind0` if the change is meant" in fault(piped)
    piped.write("data/raw/a.csv", "other")
    assert fault(piped).startswith("data/raw is not the version that data/raw.dvc pins; run `dvc")


def test_what_dvcignore_hides_is_no_part_of_the_data(piped):
    passed, output = judged(piped)
    assert passed, output
    assert "(.dvcignore leaves out data/raw/logs/today, data/raw/scratch.tmp)" in output
    piped.write(".dvcignore", "")
    assert "is not the version" in fault(piped)


def test_inputs_name_the_pins_and_need_no_data(piped):
    piped.describe(sources=[source("data")])
    piped.commit()
    clone = piped.clone("clone")
    required, optional = inputs_of(clone, "010")
    assert required == {"data", "data/raw", "data/labels.csv", "data/train.csv", "data/test.csv"}
    assert {"data/raw.dvc", "data/labels.csv.dvc", "dvc.lock", "dvc.yaml", ".dvcignore"} < optional
    assert fault(clone).startswith("the source data is absent; run `dvc pull`")
    shutil.rmtree(piped.path / "data/raw")
    assert fault(piped) == "data/raw, which data/raw.dvc pins, is absent; run `dvc pull`"


@pytest.mark.parametrize("file", ["data/raw.dvc", "dvc.lock"])
def test_a_file_of_dvcs_that_cannot_be_read_is_an_error(piped, file):
    piped.write(file, "outs:\n- a\n b: [")
    piped.write("data/unrelated.dvc", "{")
    assert fault(piped).startswith(f"{file}:3:3: ")
