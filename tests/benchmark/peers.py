"""What the built-in checks are timed against: python peers.py NAME ARGUMENT..."""

import re
import sys


def semi_join(train, test):
    import duckdb

    duckdb.execute("SET enable_progress_bar = false")
    columns = [it for it in duckdb.sql(f"FROM '{test}'").columns if it not in ("id", "y")]
    query = f"SELECT count(*) FROM '{test}' SEMI JOIN '{train}' USING ({', '.join(columns)})"
    return duckdb.sql(query).fetchall()[0][0]


def deepchecks(train, test):
    import pandas as pd
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.checks import TrainTestSamplesMix

    frames = [pd.read_parquet(path) for path in (train, test)]
    text = [name for name in frames[0] if name.startswith("s")]
    sets = [Dataset(it, label="y", index_name="id", cat_features=text) for it in frames]
    result = TrainTestSamplesMix(n_samples=10**8).run(*sets)
    return round(result.value["ratio"] * len(frames[1]))


def scikit_learn(test, predictions):
    import numpy as np
    import pyarrow.parquet as pq
    from sklearn.metrics import roc_auc_score

    truth = pq.read_table(test, columns=["y"])["y"].to_numpy()
    score = pq.read_table(predictions)["score"].to_numpy()
    random = np.random.default_rng(0)
    draws = (random.integers(len(truth), size=len(truth)) for _ in range(1000))
    return np.quantile([roc_auc_score(truth[it], score[it]) for it in draws], [0.025, 0.975])


def datasketch(train, test):
    from datasketch import MinHash, MinHashLSH

    def hashes(path):
        return MinHash.generator([it.encode() for it in words] for words in _word_sets(path))

    index = MinHashLSH(threshold=0.8)
    for number, sketch in enumerate(hashes(train)):
        index.insert(number, sketch)
    return sum(bool(index.query(sketch)) for sketch in hashes(test))


def every_pair(train, test):
    """The true number of near-duplicates, from the overlap of every pair of texts."""
    import numpy as np
    from sklearn.feature_extraction.text import CountVectorizer

    vectorizer = CountVectorizer(analyzer=list, dtype=np.int16)
    old, new = list(_word_sets(train)), list(_word_sets(test))
    matrix = vectorizer.fit(old + new).transform(old)
    sizes, count = np.array([len(it) for it in old])[:, np.newaxis], 0
    for start in range(0, len(new), 200):
        some = new[start : start + 200]
        shared = matrix @ vectorizer.transform(some).T.toarray()
        count += (9 * shared >= 4 * (sizes + [len(it) for it in some])).any(axis=0).sum()
    return count


def _word_sets(path):
    import pyarrow.parquet as pq

    texts = pq.read_table(path)["body"].to_pylist()
    return (set(re.findall(r"\w+", text.lower())) for text in texts)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
