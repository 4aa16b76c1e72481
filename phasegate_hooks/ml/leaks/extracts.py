"""All that is compared, drawn from each split in one pass."""

from functools import cached_property, partial

from phasegate_hooks.ml import column_hints, marks
from phasegate_hooks.ml.leaks import backtests, details, equal_rows, images
from phasegate_hooks.ml.leaks.comparable import comparable
from phasegate_hooks.ml.leaks.near_copies import Space
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.splits import Splits, hashed
from phasegate_hooks.ml.stats.coincidence import Sign
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.part import WIDE
from phasegate_hooks.ml.tables.table import Extract

_ROLES = {"ids": "id", "groups": "group", "time": "time", "near_duplicates": "text"}
_FEW_MEASURES = 5


class Compared:
    """An extract has a column for each of the `kinds` that it can show, and others that help."""

    def __init__(self, report: Report, splits: Splits) -> None:
        self._splits, train = splits, splits["train"]
        self.columns = columns = comparable(report, splits)
        roles = {splits.role("time"), *splits.untyped()}
        self.space = Space.of(train, [name for name in columns.features if name not in roles])
        self.backtest = None if splits.role("time") else backtests.order_of(splits)
        """The column along which the folds step, if no time is named."""
        if self.backtest:
            order = train.spelt([self.backtest])
            report.note(
                f"The folds step along {order} as a backtest does, so it counts as the time"
            )
        self.other_texts = [name for name in columns.details if column_hints.is_prose(train, name)]
        content = columns.content
        image = content if content and images.are_in(train, content) else None
        self.embedded = content if content != train.content else None
        """The feature whose cells hold files. Equal ones are near-duplicates of their rows."""
        present = {
            "ids": columns.ids or marks.has_own_folds(train),
            "rows": columns.features,
            "near_copies": self.space.names,
            "groups": splits.role("group"),
            "time": splits.role("time") or self.backtest,
            "near_duplicates": columns.texts or image or self.embedded,
        }
        self.kinds = [kind for kind, is_there in present.items() if is_there]
        if not self.kinds:
            cause = "there is nothing to compare: the splits have no features and no id"
            raise Finding(cause, "name columns.id, or ignore fewer columns")
        self.extracts = {name: it.extract(self._select) for name, it in splits.tables.items()}
        for extract in self.extracts.values():
            self._account_for_gaps(report, extract)
        self.thumbnails = {
            table: images.Thumbnails(report, table, image)
            for table in splits.tables.values()
            if image
        }

    @property
    def sure_sign(self) -> Sign | None:
        """If the kind of features alone shows that equal rows are copies."""
        if {*self.columns.texts, self._splits["train"].content} & {*self.columns.features}:
            return Sign.CONTENT
        return Sign.CONTINUOUS if self.space.is_continuous else None

    @cached_property
    def is_coarse(self) -> bool:
        """Are its few features measured so roughly, as to a millimetre, that rows can coincide?"""
        train, features = self._splits["train"], self.columns.features
        is_few = marks.knows_source(train) and len(features) <= _FEW_MEASURES
        return is_few and all(column_hints.distinct_share(train, name) < 0.5 for name in features)

    @cached_property
    def sure_sign_with_details(self) -> Sign | None:
        """The same, for rows that are equal in their details too."""
        train, names = self._splits["train"], [*self.columns.features, *self.columns.details]
        return Sign.CONTINUOUS if Space.of(train, names).is_continuous else None

    def _select(self, cells: Cells) -> dict[str, str]:
        splits, (ids, features, row_names, texts, _, others) = self._splits, self.columns
        selected = self.space.columns(cells)
        if ids:
            selected["ids"] = hashed(cells.row_id(ids))
        elif "ids" in self.kinds:
            # A fold may train on a row that it holds out.
            selected["ids"] = "hash(row_number() OVER ())"
        if features:
            key = partial(splits.key, cells)
            # A list costs more for each row, and less for each column.
            keys = cells.each(features, key) if features[WIDE:] else ", ".join(map(key, features))
            selected["rows"] = f"hash({keys})"
        if features and not self.sure_sign:
            selected |= equal_rows.columns(splits, cells, features)
        if others:
            selected |= details.columns(splits, cells, others)
            selected["whole"] = f"hash({selected['rows']}, {selected['details']})"
        if self.other_texts:
            text = cells.prose(self.other_texts)
            selected["with_text"] = f"if({text} IS NULL, NULL, hash({selected['rows']}, {text}))"
        if others and not self.sure_sign_with_details:
            selected["whole_keys"] = equal_rows.columns(splits, cells, [*features, *others])["keys"]
        if row_names:
            selected["named"] = f"hash({selected['rows']}, {cells.row_id(row_names)})"
        if name := splits.role("group"):
            selected["groups"] = hashed(cells.identifier(name))
        if name := splits.role("time") or self.backtest:
            unreadable = f"if({cells.text(name)} IS NULL, NULL, 'nan'::DOUBLE)"
            selected["time"] = f"coalesce({cells.quantity(name)}, {unreadable})"
            selected["tick"] = cells.tick(name)
        if self.embedded:
            selected["files"] = hashed(cells.text(self.embedded))
        if texts:
            selected["near_duplicates"] = cells.prose(texts)
        return selected

    def _account_for_gaps(self, report: Report, extract: Extract) -> None:
        table = extract.table
        if "time" in self.kinds and (bad := extract.where('isnan("time")')).rows:
            cause = f"the time is neither a date nor a number in {rows(bad.rows)} of {table.shown}"
            fix = "write it as YYYY-MM-DD, with or without a time of day"
            raise Finding(cause, fix, bad.where)
        for kind, role in _ROLES.items():
            if kind not in self.kinds or not self._splits.role(role):
                continue
            gaps = extract.where(f'"{kind}" IS NULL')
            if gaps.rows == table.size:
                cause = f"columns.{role} is empty in every row of {table.shown}"
                raise Finding(cause, "fill it in, or name another column")
            if gaps.rows:
                report.note(f"No {role} to compare in {rows(gaps.rows)}: {gaps.where}")
