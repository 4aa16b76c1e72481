"""M2: no row and no id is shared between splits."""

from __future__ import annotations

import re
from functools import cache
from itertools import combinations
from pathlib import Path

from evidence import SETTINGS, is_text, names, path, setting
from reading import require
from splits import BOOKKEEPING, notations, read_split, ungrouped, value

ID = setting("idColumn", "id")
ID_ADVICE = f'set "idColumn" in {SETTINGS} to its name, or to null if there is none'
require(ID is None or is_text(ID), f"{ID} is no name of a column; {ID_ADVICE}")
ID = ID and ID.lower()
LABELS = {name.lower() for name in names("labelColumns")}


@cache
def values(file: Path, name: str, thousands: bool) -> list[object]:
    cells = splits[file][name]
    if not thousands:
        return list(map(value, cells))
    plain = tuple(map(ungrouped, cells))
    return values(file, name, False) if plain == cells else list(map(value, plain))


def shared(first: Path, second: Path, columns: list[str]) -> int:
    """1,234 and 1.234 have two readings, and a leak under either is a leak."""
    counts = []
    for thousands in (False, True):
        seen = set(zip(*(values(first, name, thousands) for name in columns)))
        rows = zip(*(values(second, name, thousands) for name in columns))
        counts.append(sum(row in seen for row in rows))
    return max(counts)


def filled(file: Path) -> set[str]:
    """The columns that say something. A test split may have its labels blanked."""
    kept = (name for name in splits[file] if not re.fullmatch(BOOKKEEPING, name))
    return {x for x in kept if any(v is not None for v in values(file, x, False))}


def comparable(first: Path, second: Path) -> list[str]:
    """No column, where a split has just ids and labels, since labels repeat."""
    features = [filled(file) - LABELS - {ID} for file in (first, second)]
    if ID and not all(features):
        return []
    nothing = f"{first} and {second} have no feature in common to compare"
    require(features[0] & features[1], nothing)
    columns = sorted(filled(first) & filled(second) - {ID})
    for name in columns:
        one, other = notations(splits[first][name]), notations(splits[second][name])
        if one and other:
            cause = f'{first} writes "{name}" as {min(one)}, {second} as {min(other)}'
            require(one & other, f"{cause}; save both the same way, to be compared")
    return columns


def leak(first: Path, second: Path) -> str | None:
    columns = comparable(first, second)
    count, noun = shared(first, second, columns), "row"
    hint = ""
    if count and ID and len(columns) == 1:
        advice = f'if that is a label, add it to "labelColumns" in {SETTINGS}'
        hint = f', by "{columns[0]}" alone; {advice}'
    if not count and ID:
        count, noun = shared(first, second, [ID]), "id"
    leaked = f"{noun} of {second} is" if count == 1 else f"{noun}s of {second} are"
    return f"{count} {leaked} also in {first}{hint}" if count else None


files = [path(name) for name in ("train", "validation", "test")]
splits = {file: read_split(file) for file in files}
for file, split in splits.items():
    require(files.count(file) == 1, f"{SETTINGS} names {file} for two splits")
    require(split, f"{file} has no header line")
    if ID:
        require(ID in split, f'{file} has no column "{ID}"; {ID_ADVICE}')
        require(all(split[ID]), f'{file} has a row whose "{ID}" is empty; fill it in')

leaks = [found for pair in combinations(files, 2) if (found := leak(*pair))]
require(not leaks, "\n".join(leaks))
sizes = (f"{len(next(iter(splits[f].values())))} rows of {f.name}" for f in files)
print(f"no overlap between {', '.join(sizes)}")
