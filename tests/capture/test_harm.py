"""The probe takes little room, and leaves the user's files and models as they would be."""

import os
import subprocess

import pytest

from tests.capture.support import libraries, project, record, script
from tests.support import posix_only

pytestmark = [libraries, posix_only]

LARGE = (
    "X = np.random.default_rng(0).normal(size=(56_000, 20))\ny = X[:, 0] + X[:, 1] > X[:, 2] * 3\n"
)
BYTES = 56_000 * 20 * 8


def kept(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("change", "times_the_data"),
    [
        ("X_train[rows]", 1.5),
        ("StandardScaler().fit_transform(X_train[rows])", 2),
        ("X_train[rows] * (1 + n / 100)", 3),
    ],
)
def test_a_loop_of_fits_keeps_each_value_once(capture, change, times_the_data):
    loop = f"for n in range(20):\n    rows = np.random.default_rng(n).permutation(42_000)[:20_000]\n    Ridge().fit({change}, y_train[rows])\n"
    capture(f"{LARGE}SPLIT\n{loop}FIT\nSCORE").agrees()
    assert kept(capture.last.folder) < times_the_data * BYTES


def test_a_small_disk_is_left_to_the_command(repo):
    body = f"{LARGE}SPLIT\nFIT\nSCORE\njoblib.dump((model, X, X * 2, X * 3, X * 4), 'model.pkl')"
    project(repo, body)
    on_small_disk = "mkdir ../small && mount -t tmpfs -o size=40m none ../small && cp -a . ../small && cd ../small"
    if subprocess.run(["unshare", "-rm", "true"], check=False, capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    command = f"{on_small_disk}; phasegate record train -- python train.py; wc -c model.pkl"
    result = repo.run("unshare", "-rm", "sh", "-c", command).ok("the disk is nearly full")
    assert int(result.out.split()[-2]) > 4 * BYTES


def test_closed_descriptors_do_not_lead_notes_into_the_users_files(repo):
    body = "ARRAYS\nSPLIT\nos.closerange(3, 200)\nfiles = [open(f'out{n}.txt', 'w') for n in range(20)]\nFIT\nSCORE"
    record(project(repo, body)).ok()
    assert {os.path.getsize(file) for file in repo.path.glob("out*.txt")} == {0}


def test_a_class_that_is_pickled_by_value_holds_nothing_of_ours(repo):
    body = """
        import cloudpickle
        from sklearn.base import BaseEstimator
        class Sign(BaseEstimator):
            def fit(self, X, y):
                return self
            def predict(self, X):
                return (X[:, 0] > 0) * 1
        def main():
            settings = locals()
            order = np.random.default_rng(0).permutation(400)
            model = Sign().fit(X[order[:300]], y[order[:300]])
            accuracy_score(y[order[300:]], model.predict(X[order[300:]]))
            cloudpickle.dump(model, open("model.pkl", "wb"))
            assert not settings
        ARRAYS
        main()
    """
    record(project(repo, body)).ok("the one that was saved")
    repo.write(
        "use.py", script("print(pickle.load(open('model.pkl', 'rb')).predict(np.ones((1, 1))))")
    )
    repo.run("python", "use.py").ok("[1]")
