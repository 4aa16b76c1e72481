"""Split the customers, who are made up, into train and test."""

from pathlib import Path

header, *rows = Path("data/raw/customers.csv").read_text().splitlines(keepends=True)
Path("data/train.csv").write_text("".join([header, *rows[:312]]))
Path("data/test.csv").write_text("".join([header, *rows[300:]]))
