"""In real processes: an early refusal, two commands, two ranks, and no harm."""

import subprocess
import sys

import duckdb
import pytest

from tests.capture import support
from tests.capture.support import Captured, libraries, line_of, record
from tests.capture.test_commands import reaches_m5
from tests.frameworks.support import count_of, script
from tests.frameworks.test_m5 import listed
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


def write(repo, name, body):
    repo.write(name, support.script(script(body)))


def adopt(repo, file, *options):
    words = "adopt", "--accept", "roc_auc>=0.55", *options, "--", "python", file
    return repo.run("phasegate", *words).ok()


def test_what_is_not_supported_is_said_while_the_command_runs(fresh):
    body = """
        import time
        model, images = nn.Conv2d(1, 2, 1), torch.randn(8, 1, 6, 6)
        OPTIMIZER
        F.cross_entropy(model(images), (images[:, 0] > 0).long()).backward()
        optimizer.step()
        while not os.path.exists("../heard"):
            time.sleep(0.05)
    """
    write(fresh, "train.py", body)
    process = fresh.start("phasegate", "audit", "--", "python", "train.py")
    said = next(line for line in process.stderr if "not supported" in line)
    (fresh.path.parent / "heard").touch()
    assert f"for each pixel ({line_of(fresh, 'optimizer.step')})" in said
    assert "segmentation" in process.communicate()[1]


@pytest.mark.parametrize("name", ["Keras on TensorFlow", "the Trainer", "Lightning, tested"])
def test_the_probe_changes_no_weight_under_a_framework(fresh, name):
    weights = "model.get_weights()" if "Keras" in name else "trainer.model.state_dict().values()"
    keep = f'np.save("weights.npy", np.concatenate([np.ravel(own) for own in {weights}]))'
    write(fresh, "train.py", f"{listed(name)}\n{keep}")
    fresh.run("python", "train.py").ok()
    plain = (fresh.path / "weights.npy").read_bytes()
    fresh.run("git", "clean", "-fdx", "--exclude=/data", "--exclude=train.py").ok()
    assert (
        "accuracy  0."
        in fresh.run("phasegate", "audit", "--no-blind", "--", "python", "train.py").out
    )
    assert (fresh.path / "weights.npy").read_bytes() == plain


def test_the_probe_changes_no_weight_and_a_second_command_takes_it_to_m5(fresh):
    write(fresh, "train.py", TRAIN)
    subprocess.run([sys.executable, "train.py"], cwd=fresh.path, check=True)
    plain = (fresh.path / "model.pt").read_bytes()
    (fresh.path / "model.pt").unlink()
    adopt(fresh, "train.py", "--no-blind")
    assert (fresh.path / "model.pt").read_bytes() == plain
    load = 'model = Net()\nmodel.load_state_dict(torch.load("model.pt"))'
    write(fresh, "score.py", f"THREE\nNET\nLOOPS\n{load}\n{SCORE}")
    printed = (
        adopt(fresh, "score.py")
        .ok("blind: nothing changes")
        .text.partition("accuracy ")[2]
        .split()[0]
    )
    predicted = duckdb.sql(f"""
        SELECT avg(((score_1 > 0.5)::INT = target)::INT), count(*)
        FROM '{fresh.path}/work/captured/evaluate/test.parquet'
        JOIN '{fresh.path}/work/captured/evaluate/test-predictions.parquet' USING (row_id)
    """)
    assert predicted.fetchall() == [(pytest.approx(float(printed)), 80)]
    reaches_m5(fresh)


def test_a_network_that_gives_probabilities_is_scored_by_a_second_command(fresh):
    net = "model = nn.Sequential(nn.Linear(4, 2), nn.Softmax(1))"
    write(fresh, "train.py", TRAIN.replace("MODEL", f"{net}\nOPTIMIZER\nLOOPS"))
    load = 'model.load_state_dict(torch.load("model.pt"))'
    write(fresh, "score.py", f"THREE\n{net}\nLOOPS\n{load}\n{SCORE}")
    both = "python train.py && python score.py"
    audit = fresh.run("phasegate", "audit", "--no-blind", "--", "sh", "-c", both).out
    assert f"accuracy  {float(audit.split()[1]):.4f}" in audit


def test_two_ranks_give_each_test_row_once(fresh):
    repo = support.project(fresh)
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
