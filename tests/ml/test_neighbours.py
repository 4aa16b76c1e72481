"""The search for the nearest rows, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from phasegate_hooks.ml.stats.neighbours import Nearest


@pytest.mark.parametrize("size", [10, 175, 176, 191, 8193, 20_011])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_the_nearest_rows_are_those_of_an_exact_search(size, is_sorted):
    random = np.random.default_rng(size)
    rows, probes = (random.normal(size=(count, 3)).astype(np.float32) for count in (size, 130))
    if is_sorted:
        rows = rows[rows[:, 0].argsort()]
    nearest = Nearest(probes, 10)
    nearest.show(rows[:7])
    nearest.show(rows[7:])
    found = np.sort(np.linalg.norm(nearest.offsets(), axis=2), axis=1)
    expected, _ = NearestNeighbors(n_neighbors=10).fit(rows).kneighbors(probes)
    assert found == pytest.approx(expected, abs=1e-4)
