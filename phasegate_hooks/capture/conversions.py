"""How labels in one form become labels in another: decoded, binned, or with a logarithm undone."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from phasegate_hooks.capture import likeness
from phasegate_hooks.probe.cells import Array

Conversion = Callable[[Array], Array]
_CURVES: tuple[Conversion, ...] = (
    np.positive,
    np.log1p,
    np.log,
    np.expm1,
    np.exp,
    np.sqrt,
    np.square,
    partial(np.power, 10.0),
)
_SAMPLE = 2000
# With more distinct values than this share of the rows, any column would seem to rename another.
_FEW_VALUES = 0.25


def unchanged(values: Array) -> Array:
    return values


def between(before: Array, after: Array) -> Conversion | None:
    """One that loses nothing. None if there is none."""
    if likeness.are_equal(before, after):
        return unchanged
    if has_few_values(after) and has_few_values(before) and likeness.renames(before, after):
        curve = _curve(before, after) if len(np.unique(likeness.ranks(after))) > 20 else None
        return curve or _renaming(before, after)
    return _curve(before, after)


def binning(before: Array, after: Array) -> Conversion | None:
    """As in `quality > 6`, or where some of several classes are made one."""
    codes = likeness.ranks(after)
    if not codes.any() or not has_few_values(after) or likeness.is_missing(before).any():
        return None
    if not likeness.is_numeric(before):
        own = likeness.ranks(before)
        is_function = len(np.unique(own * (codes.max() + 1) + codes)) == own.max() + 1
        return _renaming(before, after) if is_function and has_few_values(before) else None
    order = np.argsort(before, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order])) + 1
    lower, upper = before[order][starts - 1].astype(float), before[order][starts].astype(float)
    if len(starts) != codes.max() or np.any(lower == upper):
        is_function = has_few_values(before) and likeness.renames(
            before, likeness.ranks(before) * (codes.max() + 1) + codes
        )
        return _renaming(before, after) if is_function else None
    names = after[order][[0, *starts]]
    return lambda values: names[np.searchsorted((lower + upper) / 2, values)]


def is_strictly_monotone(before: Array, after: Array) -> bool:
    is_numeric = likeness.is_numeric(before) and likeness.is_numeric(after)
    return is_numeric and np.array_equal(likeness.ranks(before), likeness.ranks(after))


def has_few_values(values: Array) -> bool:
    return bool(likeness.ranks(values).max() < max(3, _FEW_VALUES * len(values)))


def _renaming(before: Array, after: Array) -> Conversion:
    first = np.unique(likeness.ranks(before), return_index=True)[1]
    names = dict(zip(before[first].tolist(), after[first].tolist(), strict=True))

    def rename(values: Array) -> Array:
        _, first, codes = np.unique(likeness.ranks(values), return_index=True, return_inverse=True)
        renamed = [names.get(value, value) for value in values[first].tolist()]
        is_text = any(isinstance(value, str) for value in renamed)
        return np.array(renamed, object if is_text else None)[codes]

    return rename


def _curve(before: Array, after: Array) -> Conversion | None:
    if not (likeness.is_numeric(before) and likeness.is_numeric(after)):
        return None
    step = 1 + len(before) // _SAMPLE
    before, after = before.astype(float), after.astype(float)
    with np.errstate(all="ignore"):
        for function in _fitted(before[::step], after[::step]):
            if np.allclose(function(before), after, rtol=1e-5, atol=1e-5 * np.std(after)):
                return lambda values: _quietly(function, values.astype(float))
    return None


def _fitted(before: Array, after: Array) -> Iterator[Conversion]:
    """A curve, with a scaler after it or before it."""
    for curve in _CURVES:
        if line := _line(curve(before), after):
            yield lambda values, curve=curve, line=line: line(curve(values))  # type: ignore[misc]
    for curve, inverse in ((np.expm1, np.log1p), (np.exp, np.log)):
        if line := _line(before, inverse(after)):
            yield lambda values, curve=curve, line=line: curve(line(values))  # type: ignore[misc]


def _line(before: Array, after: Array) -> Conversion | None:
    spread = np.var(before)
    if not np.isfinite(spread) or not spread or not np.isfinite(after).all():
        return None
    slope = np.mean((before - before.mean()) * after) / spread
    offset = after.mean() - slope * before.mean()
    return (lambda values: slope * values + offset) if slope else None


def _quietly(function: Conversion, values: Array) -> Array:
    with np.errstate(all="ignore"):
        return function(values)
