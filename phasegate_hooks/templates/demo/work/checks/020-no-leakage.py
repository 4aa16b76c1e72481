import sys
from pathlib import Path

train = set(Path("data/train.csv").read_text().split()[1:])
test = set(Path("data/test.csv").read_text().split()[1:])
if shared := train & test:
    sys.exit(f"{len(shared)} rows of data/test.csv are also in data/train.csv")
