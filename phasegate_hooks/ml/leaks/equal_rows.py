"""Feeds the rows that equal earlier ones to the test of coincidence."""

from functools import partial

import numpy as np

from phasegate_hooks.ml.leaks.comparisons import Pair
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats import coincidence
from phasegate_hooks.ml.stats.coincidence import Sign
from phasegate_hooks.ml.tables.cells import Cells

_POOL_CELLS = 500_000
_MOST_COUNTED = 100_000
_MOST_MATCHES = 5000
_MATCHES_OF_LARGE = 200


def columns(splits: Splits, cells: Cells, features: list[str]) -> dict[str, str]:
    """What an extract needs for this: a short hash of each feature, and of the label."""
    keys = cells.each([*features, splits.target], partial(splits.key, cells))
    return {"keys": f"[(coalesce(key, 0) >> 32)::UINTEGER FOR key IN {keys}]"}


def with_details(pair: Pair) -> Pair:
    """The same rows, with their details among their features."""
    engine, widened = pair.later.extract.table.engine, {}
    for extract in {side.extract for side in (*pair.earlier, pair.later)}:
        widened[extract] = extract._replace(name=engine.new_name())
        renamed = 'whole AS "rows", whole_keys AS keys, rowid AS rowid'
        engine.run(f"""CREATE VIEW {widened[extract].name} AS
            SELECT COLUMNS(lambda name: name NOT IN ('rows', 'keys')), {renamed}
            FROM {extract.name}""")
    *earlier, later = (
        side._replace(extract=widened[side.extract]) for side in (*pair.earlier, pair.later)
    )
    return Pair(earlier, later)


def sign_of_copies(pair: Pair, width: int) -> Sign | None:
    """`width` is the number of features."""
    later, engine = pair.later, pair.later.extract.table.engine
    is_match = f'"rows" IN ({pair.before("rows")})'
    size, matched = engine.one(later.select(f"count(*), count(*) FILTER ({is_match})"))
    labelled = 'hash("rows", keys[-1])'
    has_label = f"count(*) FILTER ({labelled} IN (SELECT * FROM ({pair.before(labelled)})))"
    if not matched or (
        coincidence.are_few(matched, size) and not engine.one(later.select(has_label))[0]
    ):
        return None
    repeats = f'SELECT count(*) AS n FROM ({pair.before("rows")}) GROUP BY "rows"'
    earlier, repeated = engine.one(f"SELECT sum(n), sum(if(n > 1, n, 0)) FROM ({repeats})")
    if coincidence.is_surplus(matched, size, repeated, earlier):
        return Sign.SURPLUS
    both = pair.before('"rows", keys[-1] AS label')
    some = f'({both}) WHERE "rows" % {1 + earlier // _MOST_COUNTED} = 0'
    classes = engine.all(f'SELECT count(*), count(DISTINCT "rows") FROM {some} GROUP BY label')
    if classes and coincidence.is_one_class_repeated(*np.array(classes).T):
        return Sign.ONE_CLASS
    return _by_surroundings(pair, width, is_match, earlier, size)


def _by_surroundings(pair: Pair, width: int, is_match: str, earlier: int, size: int) -> Sign | None:
    """A large table is cut down to the rows that share half their features with a match."""
    engine = pair.later.extract.table.engine
    most = max(_POOL_CELLS // width, 5000)
    first, second = (f"hash(list_slice(keys, {start}, {width}, 2))" for start in (1, 2))
    selected = f"keys, {first} AS first, {second} AS second, rowid AS n"
    count = _MATCHES_OF_LARGE if earlier > most else _MOST_MATCHES
    engine.run(f"""CREATE TABLE {(matches := engine.new_name())} AS
        {pair.later.select(selected)} AND {is_match} ORDER BY hash(rowid) LIMIT {count}""")
    is_near = " OR ".join(f"{it} IN (SELECT {it} FROM {matches})" for it in ("first", "second"))
    pool = f"""(FROM ({pair.before(selected)}) WHERE {is_near} OR hash(n) % {earlier} < {most}
        ORDER BY {is_near} DESC, hash(n), keys LIMIT {most})"""
    rows = (engine.array(f"SELECT unnest(keys) FROM {it}") for it in (matches, pool))
    ours, theirs = (it.reshape(-1, width + 1) for it in rows)
    return coincidence.sign_of_copies(ours, theirs, size)
