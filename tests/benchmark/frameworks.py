"""What capture adds to a network's training, beside MLflow. It needs the extra `networks`."""

import io
import shutil
import sys
import time
from importlib.util import find_spec

import numpy as np
from PIL import Image

from tests.benchmark.timing import row
from tests.support import Repo

START = """\
import os, sys, time, psutil, torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset, random_split
torch.set_num_threads(1)
torch.manual_seed(0)
"""
# From the start of the process, so the imports count too.
END = 'print("seconds", time.time() - psutil.Process().create_time())\n'
ROWS = """\
X = torch.randn({})
y = (X.flatten(1)[:, 0] > 0).long()
train, test = (DataLoader(part, 64, True) for part in random_split(TensorDataset(X, y), [0.8, 0.2]))
"""
TABLE, PIXELS = ROWS.format("10000, 20"), ROWS.format("4000, 1, 28, 28")
BY_HAND = """\
class Batches:
    def __iter__(self):
        return ((X[rows], y[rows]) for rows in torch.randperm(8000).split(64))
train, test = Batches(), [(X[8000:], y[8000:])]
"""
FILES = """\
import numpy as np
from PIL import Image
class Folder(Dataset):
    def __init__(self):
        self.samples = [(file.path, n) for n in (0, 1) for file in os.scandir(f"data/{n}")]
    def __len__(self):
        return len(self.samples)
    def __getitem__(self, row):
        file, label = self.samples[row]
        return torch.tensor(np.array(Image.open(file)))[None] / 255, label
train, test = (DataLoader(part, 64, True) for part in random_split(Folder(), [0.8, 0.2]))
"""
TWO_LAYERS = "model = nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 2))\n"
CONVOLUTIONS = """\
model = nn.Sequential(
    nn.Conv2d(1, {0}, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d({0}, 2 * {0}, 3), nn.ReLU(),
    nn.Flatten(), nn.Linear(242 * {0}, 2),
)
"""
LOOP = """\
optimizer = torch.optim.Adam(model.parameters())
for _ in range({}):
    model.train()
    for inputs, labels in train:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
    model.eval()
    with torch.no_grad():
        sum((model(inputs).argmax(1) == labels).sum() for inputs, labels in test)
"""
AUTOLOG = "if sys.argv[1:]:\n    import mlflow\n    mlflow.{}.autolog(log_models=False)\n"
LIGHTNING = f"""\
import lightning
{AUTOLOG.format("pytorch")}
class Lit(lightning.LightningModule):
    def training_step(self, batch):
        return nn.functional.cross_entropy(self.model(batch[0]), batch[1])
    def validation_step(self, batch):
        self.log("loss", self.training_step(batch))
    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())
lit = Lit()
lit.model = model
lightning.Trainer(max_epochs=50, logger=False, enable_progress_bar=False).fit(lit, train, test)
"""
KERAS = f"""\
import keras
{AUTOLOG.format("keras")}
X, y = X.numpy(), y.numpy()
model = keras.Sequential([keras.layers.Dense(64, "relu"), keras.layers.Dense(1, "sigmoid")])
model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
model.fit(X[:8000], y[:8000], 64, 30, 0, validation_data=(X[8000:], y[8000:]))
"""
IMAGES = "100,000 image files"
CASES = {
    "a small convolutional network": PIXELS + CONVOLUTIONS.format(32) + LOOP.format(9),
    "two layers on a table": TABLE + TWO_LAYERS + LOOP.format(200),
    "the same, without a loader": TABLE + BY_HAND + TWO_LAYERS + LOOP.format(400),
    "Lightning": TABLE + TWO_LAYERS + LIGHTNING,
    "Keras": TABLE + KERAS,
    IMAGES: FILES + CONVOLUTIONS.format(8) + LOOP.format(1),
}
ON_GPU = """\
model, scaler = model.cuda(), torch.amp.GradScaler()
optimizer = torch.optim.Adam(model.parameters())
for _ in range({}):
    model.train()
    for inputs, labels in train:
        optimizer.zero_grad()
        with torch.autocast("cuda"):
            loss = nn.functional.cross_entropy(model(inputs.cuda()), labels.cuda())
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    model.eval()
    with torch.no_grad(), torch.autocast("cuda"):
        sum((model(inputs.cuda()).argmax(1) == labels.cuda()).sum() for inputs, labels in test)
"""
GPU_CASES = {
    "GPU, mixed precision, convolutions on 96 x 96 pixels": ROWS.format("10000, 3, 96, 96")
    + "blocks = [(nn.LazyConv2d(n, 3), nn.ReLU(), nn.MaxPool2d(2)) for n in (64, 128, 256, 512)]\n"
    + "model = nn.Sequential(*sum(blocks, ()), nn.Flatten(), nn.Linear(8192, 2))\n"
    + ON_GPU.format(15),
    "GPU, mixed precision, two layers on a table": TABLE + TWO_LAYERS + ON_GPU.format(50),
    "GPU, the same without a loader": TABLE
    + "X, y = X.cuda(), y.cuda()\n"
    + BY_HAND
    + TWO_LAYERS
    + ON_GPU.format(70),
}
ALONE = [sys.executable, "train.py"]
VARIABLES = {
    "KERAS_BACKEND": "torch",
    "MLFLOW_TRACKING_URI": "mlruns",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}


def networks(top):
    _compare(top, CASES if find_spec("torch") else {})


def gpu(top):
    _compare(top / "gpu", GPU_CASES if shutil.which("nvidia-smi") else {})


def _compare(top, cases):
    for number, (case, body) in enumerate(cases.items()):
        repo = Repo.create(top / f"network-{number}")
        repo.write(".dsh-ml-phase/config.yml", "")
        repo.write(".gitignore", "/data\n/checkpoints\n/mlruns\n")
        repo.describe(predictions={"test": "work/captured/train/test-predictions.parquet"})
        repo.write("train.py", START + body + END)
        if case == IMAGES:
            _write_images(repo)
        commands = [ALONE, ["phasegate", "record", "train", "--", *ALONE]]
        commands += [[*ALONE, "autolog"]] if "mlflow" in body else []
        rounds = [[_milliseconds(repo, words) for words in commands] for _ in range(3)]
        (alone, all_alone), (watched, whole), *beside = np.median(rounds, axis=0).tolist()
        row(f"{case}: the command, captured", watched, alone, watched / alone, limit=1.1)
        row("  all of record", whole, all_alone, whole / all_alone)
        kept = (repo.path / ".git/phasegate/last-runs").rglob("*")
        row("  its notes", 0, 0, sum(file.stat().st_size for file in kept) / 1000, unit=" kB")
        for logged, _ in beside:
            row("  the command under MLflow's autologging", logged, alone, logged / alone)


def _write_images(repo):
    random = np.random.default_rng(0)
    for number in range(100_000):
        pixels = random.integers(0, 230, (28, 28)) + 20 * (number % 2)
        Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), "png")
        repo.write(f"data/{number % 2}/{number}.png", file.getvalue())


def _milliseconds(repo, words):
    """Of the script's own process, and of the whole command."""
    started = time.perf_counter()
    done = repo.run(*words, env=VARIABLES).ok()
    own = float((done.out + done.err).rpartition("seconds ")[2].split()[0])
    return 1000 * own, 1000 * (time.perf_counter() - started)
