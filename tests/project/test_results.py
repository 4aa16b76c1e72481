"""Another test set, or a worse result, needs a reason."""

import hashlib
import json
import shutil

import pytest

from tests.support import PHASES, Repo
from tests.team import EVIDENCE

METRICS = f"{EVIDENCE}/020-metrics.json"
DROP = ("E_PHASES_INVALID", "accuracy went from 0.9500 to 0.9000", "phasegate attest M1 --reason")


def table(repo, path, header, rows):
    repo.write(path, "".join(f"{','.join(map(str, row))}\n" for row in (header.split(), *rows)))


def predict(repo, wrong, ids=range(200)):
    """Accuracy is 1 - wrong / 200."""
    table(repo, "data/predictions.csv", "id prediction", ((n, (n + (n < wrong)) % 2) for n in ids))


def hold_out(repo, ids=range(200), scale=1):
    table(repo, "data/test.csv", "id x y", ((n, n * scale, n % 2) for n in ids))


def build(folder):
    repo = Repo.create(folder)
    repo.flow(["010"], ["020"])
    repo.builtin("010", "schema")
    repo.builtin("020", "metrics", maxDrop=0.02)
    repo.describe(task="classification", columns={"id": "id", "target": "y"})
    repo.describe(data={"train": "data/train.csv", "test": "data/test.csv"})
    repo.describe(predictions={"test": "data/predictions.csv"}, accept={"accuracy": {"min": 0.6}})
    repo.configure(attestations=True)
    repo.write(".gitignore", "/data\n")
    table(repo, "data/train.csv", "id x y", ((n, n, n % 2) for n in range(500, 600)))
    hold_out(repo)
    predict(repo, 10)
    repo.commit()
    repo.cli("advance", "M1", "--through").ok()
    repo.git("tag", "start")


@pytest.fixture
def scored(once, tmp_path):
    return Repo(shutil.copytree(once("scored", build), tmp_path / "repo"))


def without_data(repo):
    return repo.cli("verify", "--no-evidence", "start..HEAD")


def test_a_worse_result_is_refused_until_it_has_a_reason(scored):
    predict(scored, 20)
    scored.describe(accept={"accuracy": {"min": 0.7}})
    scored.gate().ok(*DROP[1:])
    scored.git("reset", "--quiet", "--hard")
    scored.cli("verify", "--cache").refused(*DROP)
    scored.cli("attest").refused(*DROP)
    scored.cli("advance", "M0", "--reason", "again").ok()
    before = scored.head
    scored.cli("advance").refused(*DROP)
    scored.write(PHASES, scored.read(PHASES) + "\n")
    scored.cli("attest", "M1", "--reason", "smaller").refused("commit or stash")
    assert scored.head == before
    scored.commit()
    scored.cli("attest", "M1", "--reason", "smaller").ok("The reason is on record")
    assert "check 020 best.accuracy: 0.95" in scored.read(PHASES)
    scored.cli("advance").ok()
    scored.cli("report", "start..HEAD").ok(
        "**Worse**: accuracy went from 0.9500 to 0.9000: “smaller”"
    )


def test_many_small_drops_add_up_and_deleting_the_attestation_hides_none(scored):
    predict(scored, 13)
    scored.cli("attest").ok()
    scored.git("rm", "--quiet", METRICS)
    scored.commit()
    predict(scored, 16)
    scored.cli("attest").refused("from 0.9500 to 0.9200")


def test_it_holds_without_data_and_through_a_squash(scored):
    scored.git("switch", "--quiet", "-c", "topic")
    for wrong in (20, 30):
        predict(scored, wrong)
        scored.cli("attest", "--reason", "smaller").ok()
    scored.git("switch", "--quiet", "main")
    scored.git("merge", "--quiet", "--squash", "topic")
    scored.gate().ok()
    own_words = {"source": "all", "replacedBy": "less", "reason": "why", "at": "2999"}
    flow = json.loads(scored.git("show", f"start:{PHASES}"))
    scored.write(PHASES, json.dumps(flow | {"supersedes": [own_words]}))
    scored.gate().refused("from 0.9500 to 0.8500")
    scored.commit()
    without_data(scored).refused("from 0.9500 to 0.8500")
    scored.hook(
        "receive", stdin=f"{scored.git('rev-parse', 'start')} {scored.head} refs/heads/main\n"
    ).refused("0.8500")
    scored.cli("attest", "--reason", "late").ok("attest 0 results")
    without_data(scored).ok()


def test_a_merge_is_held_to_the_better_side(scored):
    scored.git("switch", "--quiet", "-c", "topic")
    predict(scored, 2)
    scored.cli("attest").ok()
    scored.git("switch", "--quiet", "main")
    predict(scored, 20)
    scored.cli("attest", "--reason", "has not seen the other").ok()
    scored.run("git", "merge", "topic").refused()
    scored.cli("resolve").ok()
    scored.gate().ok("from 0.9900 to 0.9000")
    scored.commit()
    without_data(scored).refused("from 0.9900 to 0.9000")


def test_with_interval_chance_is_allowed_for_against_the_first_value(scored):
    scored.builtin("020", "metrics", maxDrop="interval")
    scored.gate().refused("maxDrop went from 0.02 to interval")
    scored.cli("amend", "--reason", "it varies").ok()
    scored.commit()
    for wrong in (0, 18):
        predict(scored, wrong)
        scored.cli("attest").ok()
    predict(scored, 30)
    scored.cli("attest").refused("from 0.9500 to 0.8500")


def test_deleting_the_hard_rows_gives_another_test_set_and_no_better_result(scored):
    hold_out(scored, range(10, 200))
    predict(scored, 10, range(10, 200))
    scored.cli("verify", "--cache").refused("the test set changed", "seed it")
    scored.cli("attest").refused("the test set changed")
    scored.cli("attest", "--reason", "mislabelled").ok()
    page = scored.cli("report", "start..HEAD").ok("**Another test set**", "not comparable").out
    assert "better" not in page


def test_order_format_and_features_are_no_part_of_a_test_set_but_labels_are(scored):
    rows = [{"y": n % 2 * 1.0, "id": n, "x": n * 2} for n in reversed(range(200))]
    scored.write(
        "data/test.csv", "y;id;x\n" + "".join("{y};{id};{x}\n".format(**it) for it in rows)
    )
    scored.cli("attest").ok(METRICS)
    scored.edit("data/test.csv", "0.0;0;0", "1.0;0;0")
    scored.cli("attest").refused("the test set changed")


def test_looks_count_different_predictions_whether_or_not_they_pass(scored):
    for wrong in (150, 9, 150, 10):
        predict(scored, wrong)
        scored.cli("run", "020")
    # An upgrade starts a new store.
    (store,) = (scored.path / ".git/phasegate").glob("store-*.sqlite")
    store.unlink()
    predict(scored, 8)
    assert scored.cli("attest", "--json").ok().json["looks"] == 4
    scored.clone("laptop").cli("report").ok("at least 4 sets of predictions")


def test_an_attestation_that_a_pin_contradicts_gives_no_change_of_test_set(scored):
    """As when a merge was finished by hand, with the side that had the old data."""

    def pin():
        digest = hashlib.sha256(scored.read("data/test.csv").encode()).hexdigest()
        scored.describe(sources=[{"path": "data/test.csv", "sha256": digest}])
        scored.commit()

    hold_out(scored, range(220))
    predict(scored, 10, range(220))
    pin()
    scored.cli("attest", "--reason", "a new month").ok()
    scored.git("checkout", "start", "--", EVIDENCE)
    scored.commit()
    without_data(scored).ok()
    flow = scored.read(PHASES)
    assert "older" not in scored.cli("attest", "--reason", "none").ok(METRICS).text
    assert scored.read(PHASES) == flow
    scored.cli("verify").ok()
