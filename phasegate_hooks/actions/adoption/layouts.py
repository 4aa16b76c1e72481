"""How the splits are kept: in a file each or in one, with labels apart, as folds or as files."""

import re
from collections.abc import Iterator
from typing import Any

from phasegate_hooks.actions.adoption.names import (
    SPLIT_WORDS,
    family,
    is_named_as_features,
    labels_for,
    split_of,
)
from phasegate_hooks.contract.ml_keys import SPLITS, as_map
from phasegate_hooks.ml.survey import Survey

ID = r"(?i)(.*[_ ]|.*(?-i:[a-z](?=I)))?(id|idx|index|uuid)"
TARGET = r"(?i)target|label|y"
_FOLD = r"(?i)(k|cv)?[_ ]?folds?([_ ]?(id|num|number))?"
_SPLIT = r"(?i)(.*[_ ])?(split|set|subset|partition|usage)"
_MOST_OPENED = 12


class Layouts:
    def __init__(self, survey: Survey, tables: list[str], folders: list[str], target: str | None):
        self._survey, self._tables, self._folders, self._target = survey, tables, folders, target
        self._labels = {table: found for table in tables if (found := self._labels_for(table))}
        self.unnamed = [
            table for table in tables if not split_of(table) and table not in self._labels.values()
        ]
        self.columns: dict[str, str] = {}
        """The roles that the layout settles."""

    def named(self, split: str) -> list[str]:
        return [
            table
            for table in self._tables
            if split_of(table) == split and table not in self._labels.values()
        ]

    def likely_trains(self) -> list[str]:
        """Of several, those that have labelled rows held out for them."""
        found = self.named("train")
        return [train for train in found if not found[1:] or self._is_complete(train)] or found

    def of(self, path: str, *, is_train: bool = False) -> Any:
        """The value for ml.yml."""
        layout = dict(as_map(self._readable(path)))
        if listed := self._listed(path, layout):
            return listed
        if labels := self._labels.get(path):
            layout["labels"] = labels
        if is_train and (fold := self._fold_column(path)):
            layout["folds"] = fold
        layout |= self._files(path)
        return layout if len(layout) > 1 else path

    def within_one(self, tables: list[str]) -> dict[str, Any]:
        """By split, if just one of these tables has a column of splits or of folds."""
        found = [splits for path in tables[:_MOST_OPENED] for splits in self._within(path)]
        return found[0] if len(found) == 1 else {}

    def is_unlabelled(self, path: str, train: str) -> bool:
        if train in self._labels:
            return path not in self._labels
        names = self._names(path)
        targets = [name for name in self._names(train) if re.fullmatch(TARGET, name)]
        if targets := [self._target] if self._target else targets[:1]:
            is_absent = bool(names) and targets[0].casefold() not in map(str.casefold, names)
            return is_absent or self._survey.is_unlabelled(self._readable(path), targets[0])
        return bool(self.withheld(path, train))

    def withheld(self, path: str, train: str) -> list[str]:
        """The columns of train that a competition's test split lacks, or leaves without labels."""
        ours, theirs = self._names(train), self._names(path)
        if not theirs or not {*theirs} <= {*ours}:
            return []
        lacking = [name for name in ours if name not in theirs and not re.fullmatch(_FOLD, name)]
        last = [
            name for name in ours[-1:] if self._survey.is_unlabelled(self._readable(path), name)
        ]
        return lacking or [name for name in last if not self._survey.is_unlabelled(train, name)]

    def _is_complete(self, train: str) -> bool:
        kin = (
            table
            for split in SPLITS[1:]
            for table in self.named(split)
            if family(table) == family(train)
        )
        has_held_out = any(not self.is_unlabelled(table, train) for table in kin)
        return has_held_out or bool(self._fold_column(train))

    def _labels_for(self, path: str) -> str | None:
        if not (labels := labels_for(path, self._tables)):
            return None
        ours, theirs = self._names(path), self._names(labels)
        # A table that has the labels' columns already needs no others.
        is_whole = bool(theirs) and {*theirs} <= {*ours} and not theirs[0].isdigit()
        if is_whole or self._survey.outline(path).is_folder:
            return None
        return labels if is_named_as_features(path) or split_of(path) else None

    def _within(self, path: str) -> Iterator[dict[str, Any]]:
        for name in (name for name in self._names(path) if re.fullmatch(_SPLIT, name)):
            values = self._survey.values(path, name)
            splits = {SPLIT_WORDS.get(value.lower(), ""): value for value in values}
            if "train" in splits and "" not in splits and len(splits) == len(values) > 1:
                whole = as_map(self.of(path))
                yield {
                    split: {**whole, "where": {name: splits[split]}}
                    for split in SPLITS
                    if split in splits
                }
                return
        if self._fold_column(path):
            yield {"train": self.of(path, is_train=True)}

    def _fold_column(self, path: str) -> str | None:
        found = [name for name in self._names(path) if re.fullmatch(_FOLD, name)]
        values = self._survey.values(path, found[0]) if len(found) == 1 else []
        are_numbers = all(re.fullmatch(r"-?\d+(\.0)?", value) for value in values)
        return found[0] if len(values) > 1 and are_numbers else None

    def _listed(self, path: str, layout: dict[str, Any]) -> dict[str, Any] | None:
        """Where the file only lists ids, of a table that has all the splits."""
        if len(self._survey.outline(layout).names) != 1 or path in self._labels:
            return None
        found = [
            (table, name)
            for table in self.unnamed[:_MOST_OPENED]
            for name in self._names(table)
            if re.fullmatch(ID, name)
            and not self._survey.outline({"path": table, "ids": path}, {"id": name}).fault
        ]
        if len(found) != 1:
            return None
        ((table, self.columns["id"]),) = found
        return {**as_map(self.of(table)), "ids": path}

    def _files(self, path: str) -> dict[str, str]:
        readable = self._readable(path)
        columns = [name for name in self._names(path) if self._survey.names_files(readable, name)]
        if len(columns) != 1 or self._survey.outline(readable).is_folder:
            return {}
        own = [folder for folder in self._folders if split_of(folder) in (None, split_of(path))]
        places = [
            folder for folder in own if self._survey.has_files_in(readable, columns[0], folder)
        ]
        if not places:
            return {}
        self.columns["file"] = columns[0]
        return {"files": max(places, key=lambda folder: (bool(split_of(folder)), len(folder)))}

    def _readable(self, path: str) -> Any:
        lacks_header = self._survey.outline(path).lacks_header
        return {"path": path, "header": False} if lacks_header else path

    def _names(self, path: str) -> list[str]:
        return self._survey.outline(self._readable(path)).names
