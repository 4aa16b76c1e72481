import sys
from pathlib import Path

train, test = (set(Path(f"data/{x}.csv").read_text().split()[1:]) for x in ("train", "test"))
if shared := train & test:
    sys.exit(f"{len(shared)} rows of data/test.csv are also in data/train.csv")
