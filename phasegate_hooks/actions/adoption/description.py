"""Working out ml.yml: what is sure gets a value, and what is not, its candidates."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from phasegate_hooks.actions.adoption import answers, predictions
from phasegate_hooks.actions.adoption.inventory import Inventory
from phasegate_hooks.actions.adoption.layouts import ID, TARGET, Layouts
from phasegate_hooks.actions.adoption.names import family, is_sample, split_of, words
from phasegate_hooks.basics.paths import is_within
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.metrics import METRICS, SCORES, TASKS
from phasegate_hooks.contract.ml_keys import SPLITS, as_map, paths_at
from phasegate_hooks.contract.reasons import Reason
from phasegate_hooks.contract.run_reasons import RunWhy
from phasegate_hooks.ml import project_files
from phasegate_hooks.ml.survey import Outline, Survey

Ask = Callable[[str, Sequence[str], Reason | str | None], str]
"""From a key, its candidates and what was wrong with the last answer, to an answer or ""."""

_ROLES = {"target": TARGET, "id": "id"}
_HINTS = {
    "target": r"(.*_)?(target|labels?|y|class|outcome)",
    "id": ID,
    "group": r".+_id|group|user|patient|customer",
    "time": r"(.*_)?(date|time|timestamp|datetime|at)",
    "text": r"(.*_)?(text|body|sentence|review|prompt|content)",
}


class Description:
    """The project's root must be the current folder while this is worked out."""

    def __init__(
        self,
        start: Path,
        inventory: Inventory,
        survey: Survey,
        given: Mapping[str, Any],
        ask: Ask | None,
    ):
        """`given` has the flags, by their keys in ml.yml. Its paths begin at `start`."""
        self._start, self._inventory, self._survey = start, inventory, survey
        self._given, self._ask = given, ask
        self.values: dict[str, Any] = {}
        self.candidates: dict[str, list[str]] = {}
        self.notes: list[Reason] = []
        self._unlabelled: list[str] = []
        self._is_validation_tested = False
        answers.accept(given.get("accept", ()), given.get("task"))
        found = [*inventory.tables(), *inventory.split_folders()]
        predicted = [path for path in found if predictions.holds_predictions(survey, path)]
        tables = [path for path in found if path not in predicted]
        self._layouts = Layouts(survey, tables, inventory.folders(), given.get("columns.target"))
        self._splits(tables)
        self.table = self._first_table()
        self._columns(predicted)
        self._task_and_bars()
        self._settle("model", inventory.models(), self._path, asks=bool(inventory.models()))
        self._predictions([path for path in predicted if not is_sample(path)])
        self._sources(tables)

    @property
    def has_folds(self) -> bool:
        return "folds" in as_map(self.values.get("data.train"))

    def _settle(
        self,
        key: str,
        candidates: Sequence[str],
        checked: Callable[[str], Any],
        *,
        is_sure: bool = True,
        asks: bool = True,
    ) -> None:
        """A flag, or else a sole candidate that `is_sure`, or else an answer."""
        if given := self._given.get(key):
            self.values[key] = checked(given)
        elif is_sure and len(candidates) == 1:
            self.values[key] = candidates[0]
        elif asks and (answer := self._asked(key, candidates, checked)):
            self.values[key] = answer
        elif candidates:
            self.candidates[key] = [*candidates]

    def _asked(self, key: str, candidates: Sequence[str], checked: Callable[[str], Any]) -> Any:
        complaint = None
        while self._ask and (answer := self._ask(key, candidates, complaint)):
            try:
                return answer if answer in candidates else checked(answer)
            except RefusalError as error:
                complaint = error.reason
        return None

    def _splits(self, tables: list[str]) -> None:
        layouts, is_given = self._layouts, "data.train" in self._given
        train = self._data(self._given["data.train"]) if is_given else None
        trains = layouts.likely_trains()
        within = layouts.within_one([train] if train else trains or layouts.unnamed)
        if len(within) > 1 or (within and not trains and not train):
            self.values |= {f"data.{split}": layout for split, layout in within.items()}
            train = within["train"]["path"]
        else:
            self._settle("data.train", trains, self._data)
            if train := self.values.get("data.train"):
                self.values["data.train"] = layouts.of(train, is_train=True)
        for split in SPLITS[1:]:
            if f"data.{split}" not in self.values or f"data.{split}" in self._given:
                self._held_out(split, train, is_only_train=layouts.named("train") in ([], [train]))
        self._without_test()
        if not self.values and not self.candidates:
            self.notes.append(RunWhy.NO_SPLITS_FOUND(tables=tables))

    def _held_out(self, split: str, train: str | None, *, is_only_train: bool) -> None:
        key, found = f"data.{split}", self._layouts.named(split)
        kin = [table for table in found if train and family(table) == family(train)]
        unlabelled = [
            table for table in kin or found if train and self._layouts.is_unlabelled(table, train)
        ]
        self._unlabelled += unlabelled
        found = [table for table in kin or found if table not in unlabelled]
        has_stand_in = self.has_folds or "data.validation" in self.values
        asks = bool(found) or (split == "test" and not has_stand_in)
        # A sole test split may belong to another train split than the one that is meant.
        self._settle(key, found, self._data, is_sure=bool(kin) or is_only_train, asks=asks)
        if path := self.values.get(key):
            self.values[key] = self._layouts.of(path)
        if path and train and self._layouts.is_unlabelled(path, train):
            self._unlabelled.append(path)
            del self.values[key]

    def _without_test(self) -> None:
        if "data.test" in self.values:
            return
        validation = self.values.get("data.validation")
        if self._unlabelled:
            is_all = not validation and not self.has_folds
            self.notes.append(RunWhy.SPLIT_UNLABELLED(path=self._unlabelled[-1], is_all=is_all))
        if validation and "data.test" not in self.candidates:
            self.values["data.test"] = self.values.pop("data.validation")
            self._is_validation_tested = True
            self.notes.append(RunWhy.VALIDATION_AS_TEST())

    def _first_table(self) -> Outline:
        if not (split := self.values.get("data.train") or self.values.get("data.test")):
            return Outline()
        found = self._survey.outline(split, self._joined_by)
        if fault := found.fault:
            self.notes.append(RunWhy.COLUMNS_UNKNOWN(cause=fault.cause, fix=fault.fix))
        return found

    @property
    def _joined_by(self) -> dict[str, str]:
        name = self._given.get("columns.id") or self._layouts.columns.get("id")
        return {"id": name} if name else {}

    def _columns(self, predicted: list[str]) -> None:
        # A folder's columns go by whatever names they are given.
        names = [] if self.table.is_folder else self.table.names
        train = as_map(self.values.get("data.train", "test"))["path"]
        checked = partial(answers.column, columns=names, table=train)
        evidence = [predictions.roles(self._survey, path, names) for path in predicted]
        withheld = (self._layouts.withheld(path, train) for path in self._unlabelled)
        evidence += [{"target": found[0]} for found in withheld if len(found) == 1]
        for role, hint in _HINTS.items():
            if role == "target" and self.table.target and "columns.target" not in self._given:
                continue
            free = [
                name for name in names if name not in (*self.values.values(), self.table.target)
            ]
            named = [
                name for name in free if role in _ROLES and re.fullmatch(_ROLES[role], name, re.I)
            ]
            told = [self._layouts.columns] if role in self._layouts.columns else evidence
            sure = sorted({roles[role] for roles in told if role in roles}) or named
            likely = sure or [name for name in free if re.fullmatch(hint, name, re.I)]
            asks = role == "target" and bool(names)
            candidates = likely or (free if asks else [])
            self._settle(f"columns.{role}", candidates, checked, is_sure=bool(sure), asks=asks)
        if name := self._layouts.columns.get("file"):
            self.values["columns.file"] = name

    def _task_and_bars(self) -> None:
        target = self.values.get("columns.target") or self.table.target
        train = self.values.get("data.train")
        has_classes = self.table.is_folder or (
            train and target and self._survey.has_classes(train, target, self._joined_by)
        )
        bars = answers.accept(self._given.get("accept", ()), None)
        implied = [METRICS[name].task for name in bars][:1] or (
            ["classification"] if has_classes else []
        )
        self._settle("task", implied or [kind for kind in TASKS if kind != SCORES], answers.task)
        task = self.values.get("task")
        if bars := bars or self._asked("accept", (), lambda answer: answers.accept([answer], task)):
            self.values["accept"] = bars

    def _predictions(self, predicted: list[str]) -> None:
        out_of_fold = [path for path in predicted if {"oof", "cv", "folds"} & {*words(path)}]
        rest = [path for path in predicted if path not in out_of_fold]
        unnamed = [path for path in rest if not split_of(path)]
        found = {split: [path for path in rest if split_of(path) == split] for split in SPLITS[1:]}
        if self._is_validation_tested:
            found = {"test": found["validation"]}
        # Beside a split without labels, a table that names no split is likely to be for that one.
        is_plain = not self._unlabelled and "data.validation" not in self.values
        for split, named in (found | {"folds": out_of_fold if self.has_folds else []}).items():
            key, is_there = (
                f"predictions.{split}",
                f"data.{split}" in self.values or split == "folds",
            )
            if not is_there and self._unlabelled:
                continue
            candidates = named or (unnamed if split == "test" else [])
            is_sure = is_there and (bool(named) or is_plain)
            self._settle(key, candidates, self._path, is_sure=is_sure, asks=False)
            if path := self.values.get(key):
                target = self.values.get("columns.target") or self.table.target
                self.values[key] = predictions.layout(self._survey, path, target)

    def _sources(self, tables: list[str]) -> None:
        """The splits are the sources only if nothing that they could be made from lies near."""
        data = {"data": {split: self.values.get(f"data.{split}") for split in SPLITS}}
        used = [*dict.fromkeys(paths_at(data, *(f"data.{split}" for split in SPLITS)))]
        near = {folder for path in used for folder in [*PurePosixPath(path).parents][:2]}
        others = [table for table in tables if not split_of(table) or split_of(table) == "train"]
        others = [table for table in (*others, *self._inventory.archives()) if table not in used]
        others = [table for table in others if PurePosixPath(table).parent in near]
        if found := self._inventory.sources() or ([] if others else used):
            self.values["sources"] = found
        elif others and self._is_origin(others[0]) and not others[1:]:
            self.values["sources"] = others
        elif others:
            self.candidates["sources"] = [*others, *used]

    def _is_origin(self, path: str) -> bool:
        return self._survey.outline(path).rows >= self.table.rows > 0

    def _path(self, text: str) -> str:
        return answers.path(text, self._start, Path.cwd())

    def _data(self, text: str) -> str:
        path = self._path(text)
        if project_files.matching(path) or any(
            is_within(path, absent) for absent in self._inventory.absent
        ):
            return path
        raise answers.refusal(RunWhy.NO_SUCH_DATA(path=text))
