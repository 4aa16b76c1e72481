"""What capture adds to the training of a network. It needs the extra `networks`."""

import statistics
import sys
from importlib.util import find_spec

from tests.benchmark.timing import row
from tests.support import Repo

# CPU time, without the imports, which would hide the cost of a step.
SCRIPT = """\
import time, torch, torch._dynamo
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split
torch.set_num_threads(1)
torch.manual_seed(0)
X = torch.randn({shape})
rows = TensorDataset(X, (X.flatten(1)[:, 0] > 0).long())
train, test = random_split(rows, [0.8, 0.2])
train, test = DataLoader(train, 64, shuffle=True), DataLoader(test, 64)
model = nn.Sequential({layers})
optimizer = torch.optim.Adam(model.parameters())
start = time.process_time()
for _ in range({epochs}):
    model.train()
    for x, y in train:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    model.eval()
    with torch.no_grad():
        sum((model(x).argmax(1) == y).sum() for x, y in test)
print("seconds", time.process_time() - start)
"""
CASES = {
    "a small convolutional network": {
        "shape": "4000, 1, 28, 28",
        "layers": "nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(32, 64, 3), "
        "nn.ReLU(), nn.Flatten(), nn.Linear(7744, 2)",
        "epochs": 3,
    },
    "two layers on a table": {
        "shape": "10000, 20",
        "layers": "nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 2)",
        "epochs": 20,
    },
}
ALONE = [sys.executable, "train.py"]


def networks(top, rounds=3):
    for number, (case, sizes) in enumerate(CASES.items() if find_spec("torch") else ()):
        repo = Repo.create(top / f"network-{number}")
        repo.write(".dsh-ml-phase/config.yml", "")
        repo.describe(predictions={"test": "work/captured/train/test-predictions.parquet"})
        repo.write("train.py", SCRIPT.format(**sizes))
        commands = ALONE, ["phasegate", "record", "train", "--", *ALONE]
        times = [[_milliseconds(repo, words) for words in commands] for _ in range(rounds)]
        alone, watched = map(statistics.median, zip(*times, strict=True))
        row(f"{case}: captured / alone", watched, alone, watched / alone, limit=1.1)


def _milliseconds(repo, words):
    done = repo.run(*words).ok()
    return 1000 * float((done.out + done.err).partition("seconds ")[2].split()[0])
