"""The columns of a captured source that the model went without, which help to tell a copy.

Two sales of like houses may be equal in all that the model got. Two people may differ in none of
its three categories. Their other details show whether they are one row twice.
"""

from functools import partial

from phasegate_hooks.ml.leaks.comparisons import Pair
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.forms import Form

_APART = 3
"""Rows are not one if so many details differ. A record that was fetched twice may differ in two,
such as the time of fetching and a count of views. A text counts twice."""
_OF_LABEL = 2
"""Another label counts as so many details."""
_MOST_EQUALS = 20
"""Bounds the join, where many rows have the same features."""


def columns(splits: Splits, cells: Cells, names: list[str]) -> dict[str, str]:
    """What an extract needs for this, beside `rows`."""
    # A name or a ticket does not change with the time at which a record is fetched.
    texts = [name for name in names if splits["train"].form(name) & Form.TEXT]
    keys = cells.each([*names, *texts], partial(splits.key, cells))
    return {"details": keys, "label": splits.key(cells, splits.target)}


def may_be_copies(pair: Pair) -> Array:
    """Which later rows have an equal among the earlier that their details do not tell apart."""
    later = pair.later
    earlier = f"""SELECT * FROM (SELECT DISTINCT * FROM ({pair.before("rows, details, label")})
        WHERE "rows" IN ({later.select("rows")}))
        QUALIFY row_number() OVER (PARTITION BY "rows" ORDER BY details, label) <= {_MOST_EQUALS}"""
    differing = "list_sum([(x[1] <> x[2])::INT FOR x IN list_zip(ours.details, theirs.details)])"
    distance = f"coalesce({differing}, 0) + if(ours.label <> theirs.label, {_OF_LABEL}, 0)"
    close = f"""SELECT n FROM ({later.select("rowid AS n, rows, details, label")}) ours
        JOIN ({earlier}) theirs USING ("rows") WHERE {distance} < {_APART}"""
    return later.mask(f"(rowid IN ({close}) OR whole IN ({pair.before('whole')}))")
