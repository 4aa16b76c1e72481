"""Which of the rows that equal earlier ones are copies, and what shows it."""

from itertools import islice

from phasegate_hooks.ml.leaks import details, equal_rows
from phasegate_hooks.ml.leaks.comparisons import Comparison, Pair
from phasegate_hooks.ml.leaks.extracts import Compared
from phasegate_hooks.ml.stats.coincidence import Sign
from phasegate_hooks.ml.stats.metrics import Array

_MOST_REPEATS = 10
"""Chance would show a sign of copies in one of a hundred repeats."""
_MOST_LONE = 3
"""Iris has so many flowers of one size."""


class Copies:
    def __init__(self, compared: Compared, comparison: Comparison) -> None:
        self._compared, self._comparison = compared, comparison

    def among(self, equal: Array) -> tuple[Array, Sign | None]:
        """Which of the equal rows may be copies, and what shows that they are."""
        compared, sign = self._compared, self._sign_of_copies()
        is_lone = equal.sum() <= _MOST_LONE and sign not in (Sign.CONTENT, Sign.NAMED)
        if is_lone and compared.is_coarse:
            return equal, None
        if not compared.columns.details or sign is Sign.CONTENT:
            return equal, sign
        copies = self._comparison.in_any(details.may_be_copies) if sign else equal
        # If most are told apart, the features do coincide, and only whole rows can show a copy.
        if not sign or 2 * copies.sum() < equal.sum():
            copies = self._comparison.in_earlier("whole")
            sign = self._sign_with_details() if copies.any() else None
        proofs = {
            Sign.NAMED: compared.columns.row_names and "named",
            Sign.CONTENT: compared.other_texts and "with_text",
        }
        for proof, column in proofs.items():
            if column and (proven := self._comparison.in_earlier(column)).any():
                copies, sign = (copies | proven, sign) if sign else (proven, proof)
        return copies, sign if copies.any() else None

    def _sign_with_details(self) -> Sign | None:
        columns = self._compared.columns
        width = len(columns.features) + len(columns.details)
        pairs = map(equal_rows.with_details, self._sampled_pairs())
        signs = (equal_rows.sign_of_copies(pair, width) for pair in pairs)
        return self._compared.sure_sign_with_details or next(filter(None, signs), None)

    def _sampled_pairs(self) -> list[Pair]:
        comparison = self._comparison
        if not comparison.has_repeats:
            return comparison.pairs
        having = (
            pair
            for pair in comparison.pairs
            if pair.later.mask(f'"rows" IN ({pair.before("rows")})').any()
        )
        return [*islice(having, _MOST_REPEATS)]

    def _sign_of_copies(self) -> Sign | None:
        compared = self._compared
        if compared.sure_sign:
            return compared.sure_sign
        if compared.columns.row_names and self._comparison.in_earlier("named").any():
            return Sign.NAMED
        width = len(compared.columns.features)
        signs = (equal_rows.sign_of_copies(pair, width) for pair in self._sampled_pairs())
        return next(filter(None, signs), None)
