"""Working out ml.yml: what is sure gets a value, and what is not, its candidates."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from typing import Any

from phasegate_hooks.actions.adoption import answers
from phasegate_hooks.actions.adoption.inventory import (
    Inventory,
    family,
    is_named_as_predictions,
    is_sample,
    is_target_alone,
    split_of,
)
from phasegate_hooks.contract.builtins import SPLITS
from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.layout import is_within
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.ml import files
from phasegate_hooks.ml.bars import METRICS
from phasegate_hooks.ml.columns import Columns, describe
from phasegate_hooks.ml.predictions import is_expected
from phasegate_hooks.ml.report import Finding

Ask = Callable[[str, Sequence[str], Reason | str | None], str]
"""From a key, its candidates and what was wrong with the last answer, to an answer or ""."""

_ROLES = {"target": "target|label|y", "id": "id"}
_HINTS = {
    "target": r"(.*_)?(target|labels?|y|class|outcome)",
    "id": r"(.*_)?(id|idx|index|uuid)",
    "group": r".+_id|group|user|patient|customer",
    "time": r"(.*_)?(date|time|timestamp|datetime|at)",
    "text": r"(.*_)?(text|body|sentence|review|prompt|content)",
}


class Description:
    def __init__(
        self, folder: Path, inventory: Inventory, given: Mapping[str, Any], ask: Ask | None
    ):
        """`given` has the flags, by the keys of ml.yml that they stand for."""
        self._folder, self._inventory, self._given, self._ask = folder, inventory, given, ask
        self.values: dict[str, Any] = {}
        self.candidates: dict[str, list[str]] = {}
        self.notes: list[Reason] = []
        self._describe = cache(self._look)
        answers.accept(given.get("accept", ()), given.get("task"))
        tables = [*inventory.tables(), *inventory.split_folders()]
        predicted = [path for path in tables if self._holds_predictions(path)]
        self._splits([path for path in tables if path not in predicted])
        self.table = self._first_table()
        self._columns()
        self._task_and_bars()
        self._settle("model", inventory.models(), self._path, asks=bool(inventory.models()))
        self._predictions([path for path in predicted if not is_sample(path)])
        splits = [self.values[key] for it in SPLITS if (key := f"data.{it}") in self.values]
        self.values |= {"sources": found} if (found := inventory.sources() or splits) else {}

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
        named = {split: [it for it in tables if split_of(it) == split] for split in SPLITS}
        for split, found in named.items():
            train = self.values.get("data.train")
            kin = [it for it in found if train and family(it) == family(train)]
            # A sole test split may belong to another train split than the one that is meant.
            is_sure = split == "train" or bool(kin) or named["train"] in ([], [train])
            asks = split != "validation" or bool(found)
            self._settle(f"data.{split}", kin or found, self._data, is_sure=is_sure, asks=asks)
        if not any(named.values()) and "data.train" not in self.values:
            self.notes.append(Why.NO_SPLITS_FOUND(tables=tables))
        if "data.train" not in self.values and (
            apart := [*filter(is_target_alone, named["train"])]
        ):
            self.notes.append(Why.TARGET_APART(path=apart[0]))

    def _first_table(self) -> Columns:
        path = self.values.get("data.train") or self.values.get("data.test")
        found = self._describe(path, self._given.get("columns.target")) if path else None
        if isinstance(found, Finding):
            self.notes.append(Why.COLUMNS_UNKNOWN(cause=found.cause, fix=found.fix))
        return found if isinstance(found, Columns) else Columns([], False, False)

    def _columns(self) -> None:
        # A folder's columns go by whatever names they are given.
        names = [] if self.table.is_folder else self.table.names
        checked = partial(
            answers.column, columns=names, table=self.values.get("data.train", "test")
        )
        for role, hint in _HINTS.items():
            free = [name for name in names if name not in self.values.values()]
            sure = [it for it in free if role in _ROLES and re.fullmatch(_ROLES[role], it, re.I)]
            likely = sure or [it for it in free if re.fullmatch(hint, it, re.I)]
            asks = role == "target" and bool(names)
            candidates = likely or free * asks
            self._settle(f"columns.{role}", candidates, checked, is_sure=bool(sure), asks=asks)

    def _task_and_bars(self) -> None:
        target, train = self.values.get("columns.target"), self.values.get("data.train")
        found = self._describe(train, target) if train and target else self.table
        has_classes = self.table.is_folder or (isinstance(found, Columns) and found.has_classes)
        bars = answers.accept(self._given.get("accept", ()), None)
        implied = [METRICS[name].task for name in bars][:1] or ["classification"] * has_classes
        self._settle("task", implied or answers.TASKS, answers.task)
        task = self.values.get("task")
        if bars := bars or self._asked("accept", (), lambda it: answers.accept([it], task)):
            self.values["accept"] = bars

    def _predictions(self, predicted: list[str]) -> None:
        for split in ("validation", "test"):
            named = [it for it in predicted if split_of(it) == split]
            found = named or [it for it in predicted if not split_of(it) and split == "test"]
            is_sure = f"data.{split}" in self.values and (
                bool(named) or "data.validation" not in self.values
            )
            self._settle(f"predictions.{split}", found, self._path, is_sure=is_sure, asks=False)

    def _holds_predictions(self, path: str) -> bool:
        if is_named_as_predictions(path):
            return True
        # Reading takes time, and data may well have a feature that is called score.
        if not split_of(path) or re.search(r"(?i)(^|/)(data|splits)[^/]*/", path):
            return False
        if not isinstance(found := self._describe(path, None), Columns):
            return bool(re.match(r"(outputs?|results|reports)/", path))
        others = [name for name in found.names if not is_expected(name.lower())]
        return "prediction" in found.names or len(others) < min(2, len(found.names))

    def _path(self, text: str) -> str:
        return answers.path(text, Path.cwd(), self._folder)

    def _data(self, text: str) -> str:
        path = self._path(text)
        with chdir(self._folder):
            if files.matching(path) or any(is_within(path, it) for it in self._inventory.absent):
                return path
        raise answers.refusal(Why.NO_SUCH_DATA(path=text))

    def _look(self, path: str, column: str | None) -> Columns | Finding:
        try:
            with chdir(self._folder):
                return describe(path, column)
        except Finding as finding:
            return finding
