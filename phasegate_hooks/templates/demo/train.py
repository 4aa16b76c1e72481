"""Predict who will leave, by logistic regression."""

import csv
import json
import math
from pathlib import Path

EPOCHS = 50
SCALES = {"months": 60, "bill": 100, "calls": 6}


def rows(split):
    return list(csv.DictReader(Path(f"data/{split}.csv").read_text().splitlines()))


def features(row):
    return [1, *(float(row[name]) / scale - 0.5 for name, scale in SCALES.items())]


def score(row):
    return 1 / (1 + math.exp(-sum(w * x for w, x in zip(weights, features(row)))))


def save(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)


weights = [0] * (len(SCALES) + 1)
for row in rows("train") * EPOCHS:
    step = 0.02 * (int(row["label"]) - score(row))
    weights = [w + step * x for w, x in zip(weights, features(row))]

save("models/model.json", json.dumps(weights))
scores = (f"{row['id']},{score(row):.4f}\n" for row in rows("test"))
save("outputs/test.csv", "".join(["id,score\n", *scores]))
