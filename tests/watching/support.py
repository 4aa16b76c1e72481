"""A project whose script reads a folder, and writes the splits, the model and a log."""

import json

from tests.capture.support import RECORD

TRAIN = """\
import os, pathlib
from lib import features
open(".env").read()
rows = "".join(open(f"data/raw/{name}").read() for name in sorted(os.listdir("data/raw")))
for path in ("data/train.csv", "data/test.csv", "models/model", "outputs/test.csv"):
    pathlib.Path(path).parent.mkdir(exist_ok=True)
    pathlib.Path(path).write_text(features.of(rows))
print(len(open("data/train.csv").read()), os.getpid(), file=open("train.log", "a"))
"""


def record(repo, *words, name="train"):
    return repo.cli("record", name, *words)


def listed(repo, name="train"):
    found = json.loads(repo.read(RECORD.replace("train", name)))
    return [" ".join(it["name"] for it in found[side]) for side in ("inputs", "outputs")]
