"""In real processes: the gate, two commands, two ranks, the blind run, and no harm."""

import subprocess
import sys

import duckdb
import pytest

from tests.capture import support
from tests.capture.support import Captured, libraries, record
from tests.capture.test_commands import reaches_m5
from tests.frameworks.support import count_of, script
from tests.support import posix_only

pytestmark = [posix_only, libraries]

TRAIN = """
THREE
MODEL
for _ in range(3):
    epoch(train)
    accuracy(valid)
torch.save(model.state_dict(), "model.pt")
"""
SCORE = 'print("accuracy", accuracy(test))'


@pytest.fixture(autouse=True)
def one_thread(monkeypatch, torch_forker):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def write(repo, name, body):
    repo.write(name, support.script(script(body)))


@pytest.fixture
def fresh(repo):
    repo.write(".gitignore", "/data\n*.pt\n__pycache__\n")
    repo.write("data/rows.csv", support.rows())
    return repo


def adopt(repo, file, *options):
    words = "adopt", "--accept", "roc_auc>=0.55", *options, "--", "python", file
    return repo.run("phasegate", *words).ok()


def test_an_unseeded_script_reaches_m5(fresh):
    body = support.script(script(TRAIN + SCORE))
    fresh.write("train.py", body.replace("torch.manual_seed(0)", ""))
    adopt(fresh, "train.py").ok("blind: nothing changes for 80 rows")
    reaches_m5(fresh)


def test_the_probe_changes_no_weight_and_another_command_may_score(fresh):
    write(fresh, "train.py", TRAIN.replace("    accuracy(valid)\n", ""))
    subprocess.run([sys.executable, "train.py"], cwd=fresh.path, check=True)
    plain = (fresh.path / "model.pt").read_bytes()
    (fresh.path / "model.pt").unlink()
    adopt(fresh, "train.py", "--no-blind")
    assert (fresh.path / "model.pt").read_bytes() == plain
    load = 'model = Net()\nmodel.load_state_dict(torch.load("model.pt"))'
    write(fresh, "score.py", f"THREE\nNET\nLOOPS\n{load}\n{SCORE}")
    printed = adopt(fresh, "score.py", "--no-blind").text.partition("accuracy ")[2].split()[0]
    predicted = duckdb.sql(f"""
        SELECT avg(((score_1 > 0.5)::INT = target)::INT), count(*)
        FROM '{fresh.path}/work/captured/evaluate/test.parquet'
        JOIN '{fresh.path}/work/captured/evaluate/test-predictions.parquet' USING (row_id)
    """)
    assert predicted.fetchall() == [(pytest.approx(float(printed)), 80)]


def test_two_ranks_give_each_test_row_once(repo):
    support.project(repo)
    body = """
        WHOLE
        train, test = random_split(whole, [301, 99])
        MODEL
        torch.distributed.init_process_group("gloo")
        plain, model = model, nn.parallel.DistributedDataParallel(model)
        shared = lambda rows: DataLoader(rows, 16, sampler=torch.utils.data.DistributedSampler(rows))
        epoch(shared(train))
        accuracy(shared(test))
        if torch.distributed.get_rank() == 0:
            # Without a call of a module, which would be seen.
            (a, b, c, d), (x, target) = plain.parameters(), whole[test.indices]
            print("accuracy", (F.linear(F.linear(x, a, b).relu(), c, d).argmax(1) == target).double().mean().item())
            torch.save(plain.state_dict(), "model.pt")
        torch.distributed.destroy_process_group()
    """
    write(repo, "train.py", body)
    command = "torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 2 train.py"
    Captured(repo, record(repo, command=command)).agrees().is_clean()
    assert [count_of(repo, split) for split in ("train", "test-predictions")] == [301, 99]


def test_the_blind_run_finds_a_feature_that_was_made_from_the_labels(network):
    body = TRAIN.replace(
        "THREE",
        """
ARRAYS
group = np.arange(400) % 150
X[:, 3] = (np.bincount(group, y) / np.bincount(group))[group]
whole = TensorDataset(torch.tensor(X).float(), torch.tensor(y))
train, valid, test = (DataLoader(part, 32) for part in random_split(whole, [240, 80, 80]))
""",
    )
    result = network.blind(body + SCORE).check("blind", accept={"accuracy": {"min": 0.01}})
    assert not result.is_pass
    assert "column 3" in result.text
