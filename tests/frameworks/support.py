"""The pieces of which the tests' PyTorch scripts are made."""

import re
import textwrap

import duckdb
import numpy as np
from PIL import Image

from tests.capture import support

IMPORTS = """\
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset, Subset, TensorDataset, random_split
torch.manual_seed(0)
"""
SNIPPETS = {
    "TENSORS": """
        ARRAYS
        SPLIT
        X_train, X_test = (torch.tensor(part, dtype=torch.float32) for part in (X_train, X_test))
        y_train, y_test = torch.tensor(y_train), torch.tensor(y_test)
    """,
    "WHOLE": """
        ARRAYS
        whole = TensorDataset(torch.tensor(X, dtype=torch.float32), torch.tensor(y))
    """,
    "THREE": """
        WHOLE
        train, valid, test = random_split(whole, [240, 80, 80])
        train, valid, test = DataLoader(train, 32, shuffle=True), DataLoader(valid, 32), DataLoader(test, 32)
    """,
    "NET": """
        class Net(nn.Module):
            def __init__(self, width=4, outputs=2):
                super().__init__()
                self.layers = nn.Sequential(nn.Flatten(), nn.Linear(width, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, outputs))
            def forward(self, x):
                return self.layers(x)
    """,
    "LOOPS": """
        def epoch(loader):
            model.train()
            for x, target in loader:
                optimizer.zero_grad()
                F.cross_entropy(model(x), target).backward()
                optimizer.step()
        def accuracy(loader):
            model.eval()
            right = count = 0
            with torch.no_grad():
                for x, target in loader:
                    right += (model(x).argmax(1) == target).sum().item()
                    count += len(target)
            return right / count
    """,
    "OPTIMIZER": "optimizer = torch.optim.Adam(model.parameters(), 0.02)",
    "MODEL": """
        NET
        model = Net()
        OPTIMIZER
        LOOPS
    """,
}


def script(body):
    return IMPORTS + _filled(body)


def _filled(body):
    body = textwrap.dedent(body).strip()
    return re.sub(rf"(?m)^({'|'.join(SNIPPETS)})$", lambda name: _filled(SNIPPETS[name[1]]), body)


def count_of(repo, split):
    return duckdb.read_parquet(str(repo.path / support.CAPTURED / f"{split}.parquet")).shape[0]


def columns_of(repo, split):
    return duckdb.read_parquet(str(repo.path / support.CAPTURED / f"{split}.parquet")).columns


def series():
    days = np.arange(400)
    sales = 100 + 30 * np.sin(days / 9) + np.random.default_rng(0).normal(0, 8, 400)
    dates = np.datetime64("2024-01-01") + days
    return "day,sales\n" + "".join(
        f"{day},{own:.2f}\n" for day, own in zip(dates, sales, strict=True)
    )


def write_data(repo):
    """The images are dark or light, and the first 100 of them are for training."""
    repo.write("data/rows.csv", support.rows(seed=4))
    repo.write("data/series.csv", series())
    random, top = np.random.default_rng(0), repo.path / "data/images"
    for number in range(160):
        label = random.choice(["dark", "light"])
        file = top / ("train" if number < 100 else "test") / label / f"{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        pixels = random.integers(0, 230, (16, 16)) + 20 * (label == "light")
        Image.fromarray(pixels.astype(np.uint8)).save(file)


class Forked(support.Forked):
    def __init__(self, repo, forker):
        super().__init__(repo, forker)
        write_data(repo)

    def run(self, body):
        super().run(script(body))
