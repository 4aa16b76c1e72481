"""What a column that nobody declared looks like, going by its name and its first rows."""

import os
import re
from itertools import compress

import numpy as np

from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.table import Table

_ID = re.compile(
    r"(?i)((.*[\W_]|.*(?-i:[a-z](?=[A-Z])))?(id|idx|index|uuid|guid|key|no|nr|number)"
    r"|(row|customer|user|passenger|patient|record|sample|item|order)id|id[\W_].*"
    r"|row[ _.]?(names?|num(ber)?)?|level_0|\.\.\.1)"
)
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w-]{6,}|\w+://\S+")
_VECTOR = re.compile(r"(?:[][\s,\d.eE+-]|null|nan|NaN)++")
_GROUP = re.compile(
    r"(?i)(.*[\W_])?(group|user|patient|subject|customer|speaker|author|session|store|device)\W?"
)
_TIME = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp|year)")
_MEDIA = re.compile(
    r"(?i)(?!.*://).{1,300}\.(jpe?g|png|gif|bmp|tiff?|webp|dcm|nii(\.gz)?|wav|flac|mp[34]|ogg|avi|np[yz])"
)
_WORD = re.compile(r"[\u0e00-\u109f\u1780-\u17ff]{4}|[\u3040-\u9fff]{2}|[^\W\d_]{2,}")
_PROSE_WORDS = 6
_FEW_ROWS = 10


def is_named_as_id(table: Table, name: str) -> bool:
    return bool(_ID.fullmatch(table.names.get(name, name)))


def counters(table: Table, names: list[str], rows: int) -> list[str]:
    """Those with whole numbers that never repeat, and leave few gaps among so many `rows`."""
    values = np.sort(numbers(table, names), axis=0)
    are_steps = (values % 1 == 0).all(axis=0) & (np.diff(values, axis=0) > 0).all(axis=0)
    return [*compress(names, are_steps & (np.ptp(values, axis=0) < 1.1 * rows))]


def holds_codes(table: Table, name: str) -> bool:
    """Such as C-10482, a UUID or a URL."""
    cells = _cells(table, name) if table.form(name) & Form.TEXT else []
    return bool(cells) and all(map(_CODE.fullmatch, cells))


def is_nested(table: Table, name: str) -> bool:
    """Lists, or objects whose keys vary."""
    cells = _cells(table, name) if table.form(name) & Form.TEXT else []
    return bool(cells) and all(it[0] + it[-1] in ("[]", "{}") for it in cells)


def holds_vectors(table: Table, name: str) -> bool:
    return is_nested(table, name) and all(map(_VECTOR.fullmatch, _cells(table, name)))


def is_prose(table: Table, name: str) -> bool:
    cells = _cells(table, name) if table.form(name) & Form.TEXT else []
    return 2 * len({*cells}) > len(cells) and holds_sentences(table, name)


def holds_sentences(table: Table, name: str) -> bool:
    """Unlike prose, they may often repeat."""
    cells = _cells(table, name) if table.form(name) & Form.TEXT else []
    if all(cell[0] in "#[{" for cell in cells):
        return False
    has_spaces = [" " in cell or not cell.isascii() for cell in cells]
    words = [len(_WORD.findall(cell[:1000])) for cell in cells]
    return bool(np.median(words) >= _PROSE_WORDS and np.median(has_spaces))


def is_time(table: Table, name: str) -> bool:
    return bool(table.form(name) & forms.DATE or _TIME.fullmatch(name))


def is_group(table: Table, name: str) -> bool:
    is_named = _GROUP.fullmatch(name) or is_named_as_id(table, name)
    return bool(is_named) and distinct_share(table, name) < 1


def holds_file_names(table: Table, name: str) -> bool:
    cells = _cells(table, name) if table.form(name) == Form.TEXT else []
    names = [cell.replace("\\", "/") for cell in cells[:_FEW_ROWS]]
    beside = table.parts[0].file.path.parent
    are_files = (
        _MEDIA.fullmatch(it) or ("." in it and (os.path.isfile(it) or os.path.isfile(beside / it)))
        for it in names
    )
    return 2 * sum(map(bool, are_files)) > len(names)


def never_repeats(table: Table, name: str) -> bool:
    return distinct_share(table, name) == 1


def numbers(table: Table, names: list[str]) -> Array:
    """The first rows, with a column for each name. What is no finite number is NaN."""
    if not names:
        return np.empty((1, 0))
    head = table.extract(
        lambda cells: {"x": f"{cells.each(names, cells.number)}::DOUBLE[]"}, only_head=True
    )
    values = head.array("unnest([if(isfinite(it), it, 'nan'::DOUBLE) FOR it IN x])")
    return values.reshape(-1, len(names))


def distinct_share(table: Table, name: str) -> float:
    head = table.extract(lambda cells: {"x": cells.identifier(name)}, only_head=True)
    return float(head.one("count(DISTINCT x) / count(*)")[0])


def _cells(table: Table, name: str) -> list[str]:
    part = table.parts[0]
    is_text = name in part.by_name and part.by_name[name].is_text
    cells = part.first_cells[part.by_name[name]] if is_text else []
    return [cell.strip() for cell in cells if cell and cell.strip()]
