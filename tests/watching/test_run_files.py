"""What a command read and wrote, found by watching it."""

import json
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from phasegate_hooks.watching import opened
from tests.capture.support import RECORD, libraries
from tests.lineage.test_fresh import fails, passes
from tests.support import needs, posix_only
from tests.watching.support import TRAIN, listed, record

pytestmark = posix_only


def test_modules_and_folders_are_inputs_and_only_some_outputs_bind(trained):
    assert listed(trained) == [
        "data/raw lib/features.py train.py",
        "data/test.csv data/train.csv models/model outputs/test.csv",
    ]
    trained.write("train.log", "more")
    trained.write("other.py", 'open("train.log", "a").write("x")')
    record(trained, "--", "python", "other.py", name="other").ok()
    passes(trained)
    trained.write("data/raw/new.csv")
    assert fails(trained).startswith("data/raw changed since")
    record(trained).ok()  # Now from the module's bytecode.
    assert listed(trained)[0] == "data/raw lib/features.py train.py"
    trained.write("data/train.csv", "edited")
    assert "data/train.csv changed since record train wrote it" in fails(trained)


def test_comments_are_not_code_but_docstrings_are(trained):
    trained.configure(attestations=True)
    trained.flow(["020"])
    trained.commit()
    trained.cli("advance").ok()
    laptop = trained.clone("laptop")
    for repo in (trained, laptop):
        repo.edit("lib/features.py", "return rows", "return (rows)  # As they are.")
        repo.commit()
    assert trained.cli("attest", "--json").ok().json["commit"] is None
    laptop.cli("verify", "--attested").ok("attested at M0")
    for repo in (trained, laptop):
        repo.edit("lib/features.py", "Keeps", "Returns")
        repo.commit()
        repo.cli("verify", "--attested").refused("lib/features.py changed since")


def test_a_folder_counts_without_the_outputs_in_it(project):
    project.edit("train.py", "data/raw", "data")
    project.edit("train.py", 'os.listdir("data"))', 'n for n in os.listdir("data") if "raw" in n)')
    project.run("sh", "-c", "rm -r data/raw; echo 1 > data/raw-1.csv").ok()
    record(project, "--", "python", "train.py").ok()
    project.write("use.py", 'open("data/scores.csv", "w").write(open("models/model").read())')
    record(project, "--", "python", "use.py", name="use").ok()
    assert listed(project)[0] == "data lib/features.py train.py"
    passes(project)
    project.write("fetch.py", 'open("data/raw-2.csv", "w").write("2")')
    record(project, "--", "python", "fetch.py", name="fetch").ok()
    assert fails(project).startswith("data changed since record train read it")


def test_a_cache_keeps_its_inputs_and_is_named_once_they_change(project):
    project.write(
        "lib/features.py",
        "import os\ndef of(rows): return rows\n"
        "if not os.path.exists('cache/rows.bin'):\n"
        "    os.makedirs('cache', exist_ok=True)\n"
        "    open('cache/rows.bin', 'w').write(open('data/more.csv').read())\n"
        "open('cache/rows.bin').read()\n",
    )
    project.write("data/more.csv")
    record(project, "--", "python", "train.py").ok()
    before = listed(project)
    record(project).ok()
    assert listed(project) == before
    project.write("data/more.csv", "new")
    record(project).refused("delete cache/rows.bin")
    (project.path / "cache/rows.bin").unlink()
    record(project).ok()
    passes(project)


@pytest.mark.parametrize("path", ["lib/features.py", "data/raw/smith.csv"])
def test_an_input_that_someone_edits_meanwhile_is_not_taken_for_an_output(trained, path):
    command = f"python train.py; echo >> {path}"
    record(trained, "--", "sh", "-c", command).refused(f"{path} changed while the command ran")


@pytest.mark.parametrize("command", ["cp data/raw/smith.csv model", "python -I copy.py"])
def test_what_cannot_be_seen_is_asked_for_and_need_not_run_again(project, command):
    project.write("copy.py", 'open("model", "w").write(open("data/raw/smith.csv").read())')
    said = record(project, "--", *command.split()).refused("no Python could be watched").err
    assert "phasegate record train --last-run --in PATH" in said
    record(project, "--last-run", "--in", "data/raw").ok("model from")
    assert "data/raw" in listed(project)[0]


def test_data_from_elsewhere_and_other_programs_are_said(project):
    project.write("../elsewhere.csv")
    project.write(
        "train.py", f'{TRAIN}open("../elsewhere.csv").read()\nos.system("sort -o s lib/unused.py")'
    )
    record(project, "--", "python", "train.py").ok("what sort reads cannot be seen", "outside")
    assert "lib/unused.py" in listed(project)[0]
    assert "got data from files outside the repository, which is not pinned" in passes(project)


def test_a_command_that_is_written_in_python_is_seen(project):
    code = f"#!{sys.executable}\nimport sys; sys.path.append('.'); import train"
    tool = project.write("../bin/evaluate", code)
    tool.chmod(0o755)
    assert "cannot be seen" not in record(project, "--", str(tool)).ok().text
    assert "not seen" not in passes(project)


def test_a_database_that_it_also_writes_is_not_pinned_until_it_is_declared(project):
    use = (
        'import sqlite3, os; sqlite3.connect("rows.db").execute(f"create table t{os.getpid()} (a)")'
    )
    project.run("python", "-c", use).ok()
    project.write("train.py", f"{TRAIN}{use}")
    record(project, "--", "python", "train.py").ok("files that it also writes")
    assert "warning" not in record(project, "--in", "rows.db").ok().text
    project.write("rows.db", "other")
    assert fails(project).startswith("rows.db changed since record train read it")


def test_hidden_data_and_edited_settings_are_no_caches(project):
    project.write("data/.raw/a.csv")
    project.write("train.py", f'{TRAIN}open("data/.raw/a.csv").read(), open("params.yaml").read()')
    record(project, "--", "sh", "-c", "echo a > params.yaml; python train.py").ok()
    project.edit("lib/features.py", "Keeps", "Returns")
    record(project, "--", "python", "train.py").ok()
    assert "params.yaml" in listed(project)[0]
    project.write("data/.raw/a.csv", "other")
    assert fails(project).startswith("data/.raw/a.csv changed since record train read it")


def test_a_listing_beside_the_code_counts_new_files_of_that_kind(project):
    project.write("a.csv")
    more = 'import glob; [open(it).read() for it in glob.glob("[ab].csv")]; open("out.csv", "w")'
    project.write("train.py", TRAIN + more)
    record(project, "--", "python", "train.py").ok()
    project.write("notes.md")
    passes(project)
    project.write("b.csv")
    assert fails(project).startswith("*.csv changed since")


def test_what_another_program_writes_behind_a_link_is_an_output(project, tmp_path):
    (tmp_path / "disk").mkdir()
    (project.path / "large").symlink_to(tmp_path / "disk")
    command = "python train.py && mkdir -p x && env A=1 cp train.py large/copy"
    project.describe(model="large/copy")
    record(project, "--", "sh", "-c", command).ok("what cp reads cannot be seen")
    assert "cannot be seen" not in record(project).ok().text
    assert listed(project)[1] == "data/test.csv data/train.csv large/copy outputs/test.csv"


def test_a_scripts_own_list_of_packages_is_no_comment(project):
    project.write("train.py", f'# /// script\n# dependencies = ["x==1"]\n# ///\n{TRAIN}')
    record(project, "--", "python", "train.py").ok()
    project.edit("train.py", "x==1", "x==2")
    assert fails(project).startswith("train.py changed")


def test_the_users_own_sitecustomize_still_runs(project):
    project.write("../site/sitecustomize.py", "MINE = 1")
    project.write("train.py", f"{TRAIN}import sitecustomize; assert sitecustomize.MINE")
    project.cli("record", "train", "--", "python", "train.py", env={"PYTHONPATH": "../site"}).ok()


def test_a_declared_folder_holds_only_what_this_run_wrote(project):
    declared = ("--in", "data/raw", *("--out", "data/train.csv", "--out", "data/test.csv"))
    declared += ("--out", "models", "--out", "outputs")
    project.write("train.py", f'{TRAIN}open("outputs/log", "w")')
    record(project, *declared, "--", "python", "train.py").ok()
    assert listed(project)[0] == "data/raw lib/features.py train.py"
    passes(project)
    project.edit("train.py", ', "outputs/test.csv"', "")
    record(project).ok()
    assert fails(project).startswith("outputs/test.csv is no record's output")


def test_a_glob_stands_for_the_recorded_run(project):
    project.describe(model="models/*/model")
    project.write("models/old/model")
    project.edit("train.py", '"models/model"', 'f"models/{os.getpid()}/model"')
    for _ in range(2):
        record(project, "--", "python", "train.py").ok()
        assert re.match(r"models/\d+/model, outputs/test.csv were made", passes(project))


def test_assuming_in_a_clone_without_the_data_keeps_the_record_whole(project):
    project.write(".gitignore", "/data/raw/*.csv\n/models\n")
    project.write("data/raw/README")
    record(project, "--", "python", "train.py").ok()
    project.commit()
    laptop = project.clone("laptop")
    laptop.write("models/model")
    record(laptop, "--assume", "--reason", "x").refused("data/raw has 1 of its 2 recorded files")
    record(project, "--assume", "--reason", "ran on the cluster").ok()
    project.commit()
    project.cli("verify", "--no-evidence").ok(
        "assumed, and was not seen to run: ran on the cluster"
    )


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what was opened")
ATTACHING = """\
import sqlite3
for split in ("old",): sqlite3.connect(":memory:").execute(f"attach 'store/{split}.db' as other")
UNUSED = "store/never.db"
"""


@linux_only
def test_what_the_system_shows_as_opened_is_an_input_if_the_code_speaks_of_it(project):
    for path in ("store/old.db", "store/never.db", "diary.txt"):
        project.write(path, "")
    project.write("../editor.sh", "cat diary.txt")
    project.write("train.py", TRAIN + ATTACHING)
    record(project, "--", "sh", "-c", "python train.py; sh ../editor.sh").ok()
    assert listed(project)[0] == "data/raw lib/features.py store/old.db train.py"


def test_where_the_system_cannot_tell_a_file_that_the_code_names_is_warned_of(project, monkeypatch):
    monkeypatch.setattr(opened, "_MOST_WATCHES", 0)
    project.write("store/never.db", "")
    project.write("train.py", TRAIN + ATTACHING)
    record(project, "--", "python", "train.py").ok("names store/never.db, but was not seen to read")


def test_a_file_that_is_named_like_a_trackers_is_an_input_unless_the_tracker_read_it(project):
    project.write("../site-packages/mlflow.py", "open('mlruns/0/meta.yaml').read()")
    paths = ("optuna_best_params.json", "wandb/best.json", "mlruns/chosen.json")
    for path in (*paths, "mlruns/0/meta.yaml"):
        project.write(path)
    project.write("train.py", f"{TRAIN}import mlflow\nfor path in {paths}: open(path).read()")
    project.cli(
        "record", "t", "--", "python", "train.py", env={"PYTHONPATH": "../site-packages"}
    ).ok()
    assert {*listed(project, "t")[0].split()} == {*paths, "data/raw", "lib/features.py", "train.py"}


@needs("make")
def test_a_makefile_that_replaces_pythonpath_is_watched_all_the_same(project):
    project.write("src/helper.py", "")
    project.write("train.py", f"{TRAIN}import helper")
    project.write("Makefile", "export PYTHONPATH := src\ntrain:\n\tpython train.py\n")
    record(project, "--", "make", "train").ok()
    assert listed(project)[0] == "Makefile data/raw lib/features.py src/helper.py train.py"


@pytest.mark.parametrize("python", [f"PYTHONPATH=. {sys.executable}", "python -E"])
def test_a_python_that_cannot_be_watched_is_said_while_it_still_runs(project, python):
    script = f"python train.py; {python} -c 'input()'"
    command = ("phasegate", "record", "train", "--", "sh", "-c", script)
    process = project.start(*command, stdin=subprocess.PIPE)
    assert "which cannot be watched" in process.stderr.readline()
    process.communicate("\n")
    assert re.search(r"ran python.*, whose inputs were not seen", passes(project))


@pytest.mark.parametrize("folder", ["outputs/2026-0{0}-01/1{0}-30-00", "runs/2026010{0}_12000{0}"])
def test_a_model_is_followed_to_the_folder_of_the_recorded_run(project, folder):
    project.describe(model=f"{folder.format(1)}/model")
    project.write("train.py", f"{TRAIN}os.renames('models/model', open('../to').read())")
    for run in (1, 2):
        project.write("../to", model := f"{folder.format(run)}/model")
        record(project, "--", "python", "train.py").ok()
        assert f"\n{model}, outputs/test.csv were made" in f"\n{passes(project)}"


def test_a_model_of_another_version_is_not_followed(project):
    project.describe(model="models/v1/model")
    project.write("models/v1/model")
    project.write("train.py", f"{TRAIN}os.renames('models/model', 'models/v2/model')")
    record(project, "--", "python", "train.py").ok()
    assert "models/v1/model is no record's output" in fails(project)


def test_the_libraries_that_the_code_imported_are_recorded_and_not_its_launchers(project):
    project.write("train.py", f"{TRAIN}import yaml, ruamel.yaml")
    launch = "import click, runpy; runpy.run_path('train.py', run_name='__main__')"
    project.write("../site-packages/launcher.py", launch)
    env = {"PYTHONPATH": "../site-packages"}
    project.cli("record", "train", "--", "python", "-m", "launcher", env=env).ok()
    libraries = json.loads(project.read(RECORD))["libraries"]
    assert libraries == {"pyyaml": version("PyYAML"), "ruamel-yaml": version("ruamel.yaml")}


READERS = """\
import duckdb, h5py, numpy, pandas, pathlib, polars, pyarrow.csv, pyarrow.dataset, sqlite3
import pyarrow.fs, pyarrow.ipc, pyarrow.orc, safetensors.numpy
pandas.read_parquet(pathlib.Path("in/pandas.parquet")), pandas.read_parquet("in/parts")
polars.read_csv("in/polars.csv"), polars.scan_parquet("in/globbed/*.parquet").collect()
duckdb.sql("from 'in/duckdb.csv'").fetchall(), duckdb.connect().execute("from 'in/duckdb.parquet'")
pyarrow.csv.read_csv("in/arrow.csv"), pyarrow.dataset.dataset("in/arrow.parquet").to_table()
h5py.File("in/data.h5"), safetensors.numpy.load_file("in/weights.safetensors")
numpy.load("in/array.npy", mmap_mode="r"), sqlite3.connect("in/rows.db").execute("select * from t")
pyarrow.ipc.open_file("in/file.arrow"), pyarrow.ipc.open_stream("in/stream.arrows"), pyarrow.orc.read_table("in/rows.orc")
pyarrow.OSFile("in/os.bin").read(), pyarrow.fs.LocalFileSystem().open_input_file("in/local.bin").read()
polars.sql("select * from read_csv('in/sql.csv')").collect(), duckdb.connect().from_parquet("in/connection.parquet").fetchall()
duckdb.sql("from bare.parquet").fetchall(), sqlite3.connect(":memory:").execute("attach 'in/attached.db' as other")
if not polars: pandas.read_parquet("in/unread.parquet")
polars.DataFrame({"a": [1]}).write_parquet("out.parquet")
duckdb.sql("copy (from 'in/globbed/duck[d]b.csv') to 'out.csv'"), h5py.File("out.h5", "w").close()
"""
WRITERS = """\
import h5py, numpy, os, pandas, sqlite3, safetensors.numpy
os.makedirs("in/parts"), os.makedirs("in/globbed")
rows = pandas.DataFrame({"a": [1, 2]})
for name in "pandas parts/0 globbed/polars duckdb arrow connection ../bare unread".split(): rows.to_parquet(f"in/{name}.parquet")
for name in "polars duckdb arrow sql globbed/duckdb".split(): rows.to_csv(f"in/{name}.csv")
h5py.File("in/data.h5", "w").close(), numpy.save("in/array.npy", rows.a)
safetensors.numpy.save_file({"a": numpy.ones(1)}, "in/weights.safetensors")
for name in ("rows", "attached"): rows.to_sql("t", sqlite3.connect(f"in/{name}.db"))
rows.to_feather("in/file.arrow"), rows.to_orc("in/rows.orc"), open("in/os.bin", "w"), open("in/local.bin", "w")
import pyarrow; pyarrow.ipc.new_stream("in/stream.arrows", pyarrow.schema([("a", "int8")])).close()
"""


@libraries
@needs("strace")
def test_native_readers_are_seen_as_strace_sees_them(project, tmp_path):
    project.run(sys.executable, "-c", WRITERS).ok()
    project.write("train.py", READERS)
    project.run(
        "strace", "-f", "-e", "trace=open,openat", "-o", tmp_path / "calls", "python", "train.py"
    ).ok()
    opened = re.findall(
        r'"(?:[^"]*/repo/)?((?:in/[^"]*|bare)\.\w+)"', (tmp_path / "calls").read_text()
    )
    opened = {path for path in opened if (project.path / path).is_file()}
    record(project, "--", "python", "train.py").ok("out.csv, out.h5, out.parquet from")
    inputs = listed(project)[0]
    # A folder that was listed counts whole, since a new file in it would be read too.
    named = {re.sub(r"^(in/(parts|globbed))/.*", r"\1", path) for path in opened}
    assert {*inputs.split()} == {*named, "train.py"}
    assert len(opened) == 22
