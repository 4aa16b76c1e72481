"""The different predictions that a run scored on its test rows."""

import hashlib
from collections.abc import Sequence

import numpy as np

from phasegate_hooks.capture.models import Model
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.capture.scorings import Scoring


def looks(
    judged: Sequence[Scoring], found: Sequence[Model], rows: Rows
) -> tuple[str, tuple[str, ...]]:
    """With a digest by which the same test rows are known in the next run."""

    def ids(scorings: Sequence[Scoring]) -> bytes:
        return np.sort(np.concatenate([rows.of(it.scored) for it in scorings])).tobytes()

    sets = [
        own
        for it in found
        for own in ([it.scorings] if it.is_folded else [[s] for s in it.scorings])
    ]
    same = (own for own in sets if own[0].is_scored and ids(own) == ids(judged))
    digests = {_digest([*map(_predicted, own)]) for own in same}
    return _digest([it.truth.tolist() for it in judged]), tuple(sorted(digests))


def _predicted(scoring: Scoring) -> object:
    if scoring.prediction is not None:
        return scoring.prediction.tolist()
    return [table.hashes.tobytes() for _, table in sorted(scoring.outputs.items())][:1]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
