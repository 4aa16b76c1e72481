"""The blind run through the command line, in real processes. It harms nothing."""

import json
import os
import re
import signal
import socket
import threading
import time

import psutil
import pytest

from tests.capture.support import RECORD, libraries, rows, script
from tests.capture.test_commands import reaches_m5
from tests.support import CONFIG, PHASES, needs, posix_only

pytestmark = [posix_only, libraries]

LEAK = 'df["rate"] = df.groupby(np.arange(400) % 150).y.transform("mean")'
READ = 'df = pd.read_csv("data/rows.csv")'
TRAIN = 'X, y = df[["a", "b", "rate"]], df.y\nSPLIT\nFIT\nSCORE'
HONEST = f'{READ}\ndf["rate"] = df.c\n{TRAIN}'
FOUND, CLEAN = 'The first difference is in column "rate"', "nothing changes for 100 rows"


@pytest.fixture
def fresh(repo):
    repo.write(".gitignore", "/data\n*.pkl\n__pycache__\n/out\n/.cache\n/mlruns\n")
    repo.write("data/rows.csv", rows(seed=4))
    return repo


def adopt(repo, *options, command="python train.py", **more):
    words = ("adopt", "--accept", "accuracy>=0.75", *options, "--", *command.split())
    return repo.run("phasegate", *words, **more).ok()


def stamps(*folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    own = (file for file in files if ".git" not in file.parts and file.name != "blind.json")
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in own}


def test_an_honest_project_reaches_m5_and_one_more_line_is_found(fresh):
    body = f"""
        {READ}
        X, y = df[list({{"a", "b", "c", "d"}})], df.y
        X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
        model = GridSearchCV(LogisticRegression(), {{"C": [1, 2]}}, cv=2, n_jobs=2).fit(X_train, y_train)
        SCORE
    """
    fresh.write("train.py", script(body))
    adopt(fresh).ok("running the command again", f"062 blind: {CLEAN}")
    reaches_m5(fresh)
    fresh.cli("report").ok("no difference when the test labels are hidden")

    fresh.write("train.py", script(f"{READ}\n{LEAK}\n{TRAIN}"))
    fresh.cli("record", "train", "--no-blind").ok("run `phasegate blind train`")
    fresh.cli("run", "062").refused("no blind run of this capture")
    fresh.commit()
    fresh.cli("blind").refused("062 blind: ", FOUND)
    assert fresh.git("status", "--porcelain") == ""
    assert "predictions change when the test labels are hidden" in fresh.cli("report").text
    assert "running the command" not in fresh.cli("record", "train", "--last-run").ok(FOUND).text
    fresh.cli("uninstall").ok()
    fresh.cli("blind").refused("phasegate record train")


def test_nothing_of_the_users_changes(fresh, tmp_path):
    """With absolute paths, an editable install, native writers, a log and a tracker."""
    elsewhere, top = tmp_path / "elsewhere", fresh.path
    elsewhere.mkdir()
    fresh.write(
        "src/steps.py",
        "import os\nOUT = os.path.join(os.path.dirname(os.path.dirname(__file__)), 'out')",
    )
    body = f"""
        import mlflow, sqlite3, steps
        df = pd.read_csv("{top}/data/rows.csv")
        X, y = df[["a", "b"]], df.y
        SPLIT
        model = XGBClassifier(n_estimators=3).fit(X_train, y_train)
        os.makedirs(steps.OUT, exist_ok=True)
        model.save_model(os.path.join(steps.OUT, "model.json"))
        pl.DataFrame({{"y": y_test.values}}).write_parquet("{top}/out/labels.parquet")
        y_test.to_frame().to_parquet("{elsewhere}/labels.parquet")
        print("ran", file=open("{elsewhere}/runs.log", "a"))
        with sqlite3.connect("{elsewhere}/runs.db") as database:
            database.execute("create table if not exists runs (n)").execute("insert into runs values (1)")
        mlflow.set_tracking_uri("file://{top}/mlruns")
        mlflow.log_metric("rows", len(df))
        SCORE
    """
    fresh.write("train.py", script(body))
    env = {
        "PYTHONPATH": str(top / "src"),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    adopt(fresh, "--no-blind", env=env)
    before = stamps(top, elsewhere)
    fresh.cli("blind", env=env).ok(CLEAN)
    assert stamps(top, elsewhere) == before
    assert [
        *(top / ".git/phasegate").glob("*/*.blind"),
        *(top / ".git").glob("*/before-blind/*"),
    ] == []


def test_a_tracking_server_hears_nothing(fresh):
    heard = []
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            while (client := server.accept()[0]) and (request := client.recv(65536)) != b"end":
                heard.append(request)
                client.sendall(
                    b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}"
                )
                client.close()
            client.close()

        thread = threading.Thread(target=serve)
        thread.start()
        client = f"mlflow.MlflowClient('http://127.0.0.1:{server.getsockname()[1]}')"
        fresh.write(
            "train.py", script(f"import mlflow\n{HONEST}\n{client}.log_metric('run', 'rows', 1)")
        )
        try:
            adopt(fresh, env={"MLFLOW_DISABLE_TELEMETRY": "true"}).ok(CLEAN)
        finally:
            with socket.create_connection(server.getsockname()) as last:
                last.sendall(b"end")
            thread.join()
    assert len(heard) == 1


def test_a_program_that_cannot_be_held_back_is_told_and_its_harm_can_be_undone(fresh):
    fresh.write("train.py", script(f"{HONEST}\nos.system(f'date +%N > {fresh.path}/out.txt')"))
    adopt(fresh).ok("no blind run was made, since the command starts date")
    first = fresh.read("out.txt")
    said = fresh.cli("blind").ok("cannot hold back", "out.txt changed during a blind run").text
    assert fresh.read(said.split("is kept as ")[1].split()[0]) == first != fresh.read("out.txt")


@pytest.mark.parametrize("number", [signal.SIGINT, getattr(signal, "SIGKILL", 9)])
def test_an_interrupt_or_a_kill_keeps_the_first_run(fresh, number):
    waits = (
        "import time\nif 'blind' in os.getcwd():\n    open('waiting', 'w').close(), time.sleep(600)"
    )
    fresh.write("train.py", script(f"{HONEST}\njoblib.dump(model, 'model.pkl')\n{waits}"))
    process = fresh.start("phasegate", "adopt", "--", "python", "train.py")
    notes = fresh.path / ".git/phasegate/last-runs"
    while not [*notes.glob("*.blind/project/waiting")]:
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    before, children = stamps(fresh.path), psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    process.wait()
    if number != signal.SIGINT:
        for child in children:
            child.kill()
    assert psutil.wait_procs(children, 30)[1] == [] or all(c.status() == "zombie" for c in children)
    assert stamps(fresh.path) == before
    assert json.loads(fresh.read(RECORD))["capture"] == {}
    fresh.cli("run", "061").ok()
    fresh.cli("record", "train", "--last-run", "--no-blind").ok()
    assert [*notes.glob("*.blind")] == []


def test_a_leak_in_a_notebook(fresh):
    import nbformat.v4 as notebooks

    cells = (script(code) for code in (f"{READ}\n{LEAK}", TRAIN))
    fresh.write(
        "train.ipynb",
        notebooks.writes(notebooks.new_notebook(cells=[*map(notebooks.new_code_cell, cells)])),
    )
    adopt(fresh, command="jupyter execute --inplace train.ipynb").ok(
        FOUND, "train.ipynb, code cell 2"
    )


def stages(repo):
    repo.write("prepare.py", script(f"{READ}\n{LEAK}\ndf.to_csv('data/features.csv', index=False)"))
    repo.write("train.py", script(f"df = pd.read_csv('data/features.csv')\n{TRAIN}"))


@needs("make")
def test_a_leak_in_a_stage_of_make(fresh):
    stages(fresh)
    rules = "train: data/features.csv\n\tpython train.py\ndata/features.csv: data/rows.csv\n\tpython prepare.py\n"
    fresh.write("Makefile", rules)
    adopt(fresh, command="make train")
    fresh.cli("blind").refused(FOUND)
    # This time make finds the first stage up to date.
    fresh.cli("record", "train").ok()
    fresh.cli("blind").refused(FOUND)


def test_a_leak_in_an_earlier_record(fresh):
    stages(fresh)
    fresh.write(".dsh-ml-phase/config.yml", "")
    fresh.cli("record", "prepare", "--", "python", "prepare.py").ok()
    adopt(fresh).ok("undecided", "the record prepare")
    fresh.cli("record", "prepare").ok()
    fresh.cli("record", "train").ok(FOUND)


@pytest.mark.parametrize(
    "cached",
    [
        "df = joblib.Memory('.cache', verbose=0).cache(prepare)()",
        "os.path.exists('data/ready.parquet') or prepare().to_parquet('data/ready.parquet')\n"
        "df = pd.read_parquet('data/ready.parquet')",
    ],
)
def test_a_leak_behind_a_cache(fresh, cached):
    prepare = f"def prepare():\n    {READ}\n    {LEAK}\n    return df"
    fresh.write("train.py", script(f"{prepare}\n{cached}\n{TRAIN}"))
    adopt(fresh).ok(FOUND)
    before = stamps(fresh.path / "data", fresh.path / ".cache")
    fresh.cli("record", "train").ok(FOUND)
    assert stamps(fresh.path / "data", fresh.path / ".cache") == before


def test_a_blend_counts_only_once_the_project_has_the_check(fresh):
    fresh.write("train.py", script(HONEST))
    adopt(fresh, "--no-blind")
    (fresh.path / "work/checks/062-blind.check.yml").unlink()
    fresh.write(PHASES, re.sub(r'.*"062".*\n', "", fresh.read(PHASES)))
    fresh.write(CONFIG, "version: 1\n")
    blend = "accuracy_score(y_test, model.predict(X_test) | (X_test.a > 1))"
    fresh.write("train.py", script(f"{HONEST}\n{blend}"))
    fresh.cli("record", "train").refused("phasegate adopt --last-run")
    fresh.cli("adopt", "--last-run").ok(CLEAN)


def test_copies_of_rows_are_private(fresh):
    fresh.write("train.py", script(HONEST))
    (fresh.path / "data/rows.csv").chmod(0o600)
    adopt(fresh, "--no-blind")
    copies = [
        *fresh.path.glob("work/captured/train/*.parquet"),
        *fresh.path.glob(".git/phasegate/last-runs/*/values/*"),
    ]
    assert {os.stat(file).st_mode & 0o077 for file in copies} == {0}
