"""What the name of a file or a folder says of it."""

import re
from pathlib import PurePosixPath

SPLIT_WORDS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_WORDS |= {"holdout": "test"} | dict.fromkeys(
    ("validation", "valid", "val", "dev"), "validation"
)
SHARD = r"(?i)(?<=[-_.])(\d+-of-\d+[^./]*|(part|shard)[-_]?\d+|00\d+)(?=\.[a-z.]+$)"
_LABELS = {"y", "label", "labels", "target", "targets"}
_FEATURES = {"x", "features", "feature", "inputs", "input", "values", "data", "images"}


def split_of(path: str) -> str | None:
    """By its name, or for train/X.csv and train/y.csv, by its folder's."""
    found = words(name_of(path))
    if {*stem_words(path)} <= _LABELS | _FEATURES:
        found = words(PurePosixPath(path).parent.name)
    splits = {SPLIT_WORDS[word] for word in found if word in SPLIT_WORDS}
    return splits.pop() if len(splits) == 1 else None


def family(path: str) -> tuple[str, ...]:
    """The same for the splits that were written together."""
    own = words(re.sub(SHARD, "", name_of(path)))
    folders = [part for part in PurePosixPath(path).parent.parts if part.lower() not in SPLIT_WORDS]
    return ("/".join(folders), *(word for word in own if word not in SPLIT_WORDS))


def is_named_as_predictions(path: str) -> bool:
    pattern = r"oof|preds?|predict(ed|ions?)|submissions?"
    return any(re.fullmatch(pattern, word) for word in words(path))


def is_sample(path: str) -> bool:
    """Such as a competition's sample_submission.csv, which no model made."""
    return bool({"sample", "example"}.intersection(words(name_of(path))))


def is_named_as_labels(path: str) -> bool:
    """Such as y_train.csv."""
    return bool(_LABELS.intersection(stem_words(path)))


def labels_for(path: str, others: list[str]) -> str | None:
    """y_train.csv for X_train.csv, and for X_train_scaled.csv too."""

    def rest(table: str) -> set[str]:
        return {*stem_words(table)} - _LABELS - _FEATURES - {*SPLIT_WORDS}

    fitting = [
        other
        for other in filter(is_named_as_labels, others)
        if PurePosixPath(other).parent == PurePosixPath(path).parent
        and split_of(other) == split_of(path)
        and rest(other) <= rest(path)
    ]
    best = [other for other in fitting if rest(other) == rest(path)] or fitting
    suffix = PurePosixPath(path).suffix
    best = [other for other in best if PurePosixPath(other).suffix == suffix] or best
    return best[0] if len(best) == 1 and not is_named_as_labels(path) else None


def is_named_as_features(path: str) -> bool:
    return bool(_FEATURES.intersection(stem_words(path)))


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def stem_words(path: str) -> list[str]:
    return words(name_of(path).partition(".")[0])


def words(text: str) -> list[str]:
    """Also in camel case, where a word may follow an acronym: KDDTest is kdd and test."""
    return [word.lower() for word in re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+", text)]
