"""Each usual way to train gets its own figure from `audit`, and goes on to M5 with no waiver."""

import re
from importlib.util import find_spec

import pytest

from tests.capture import support
from tests.capture.test_commands import reaches_m5
from tests.frameworks import test_boosters as boosters
from tests.frameworks import test_files_and_texts as images
from tests.frameworks import test_trainers as trainers
from tests.frameworks.support import script
from tests.frameworks.test_pytorch import HONEST
from tests.support import posix_only

pytestmark = [posix_only, support.libraries]

EVALUATED = "model.evaluate(X_test, y_test, verbose=0)[1]"
SEEDED_KERAS = trainers.KERAS.replace("ARRAYS", "keras.utils.set_random_seed(0)\nARRAYS")
IN_PYTORCH = (
    *("workers and noise", "whole tensors", "a graph with masks", "compiled"),
    *("windows of a series, with the scaler undone", "the best epoch by validation"),
    *("accumulation, no no_grad, and scikit-learn", "a pretrained network with a new head"),
)
LISTED = {
    **{name: HONEST[name] for name in IN_PYTORCH},
    **{name: images.FOLDER.format(images.SPLITS[name]) for name in [*images.SPLITS][:3]},
    "Lightning, tested": trainers.LIGHTNING.format("accuracy", trainers.TESTED),
    "Lightning, validated": trainers.LIGHTNING.format(None, ""),
    "the Trainer": trainers.TRAINER,
    "Keras on TensorFlow": 'os.environ["KERAS_BACKEND"] = "tensorflow"'
    + SEEDED_KERAS.format("", EVALUATED),
    "Keras, predict": SEEDED_KERAS.format("", trainers.PREDICTED),
    "Keras, validation_data": SEEDED_KERAS.format(trainers.ON_TEST, trainers.VALIDATED),
    "lightgbm.train": boosters.LIGHTGBM.format(""),
    "xgboost.train": boosters.XGBOOST.format(""),
    "lightgbm.cv": f'ARRAYS\nprint("rmse", {boosters.CV[0]})',
    "xgboost.cv": f'import xgboost\nARRAYS\nprint("rmse", {boosters.CV[1]})',
}
BARS = {
    "accuracy": "accuracy>=0.72",
    "f1": "f1>=0.6",
    "roc_auc": "roc_auc>=0.7",
    "mae": "mae<=14",
    "rmse": "rmse<=4.2",
}


def listed(name):
    if "TensorFlow" in name and not find_spec("tensorflow"):
        pytest.skip("needs TensorFlow")
    return LISTED[name]


@pytest.mark.parametrize("name", LISTED)
def test_it_reaches_m5_with_its_own_figure(fresh, name):
    body = listed(name)
    metric = re.findall(r'print\("(\w+)"', body)[-1]
    fresh.write("train.py", support.script(body if "gb" in name else script(body)))
    audit = fresh.run(
        "phasegate", "audit", "--json", "--accept", BARS[metric], "--", "python", "train.py"
    )
    printed = float(re.findall(rf"(?m)^{metric} (\S+)$", audit.err)[-1])
    assert (audit.code, audit.json["problems"], audit.json["doubts"]) == (0, [], [])
    measured = [own["value"] for own in audit.json["measurements"] if own["name"] == metric]
    assert measured[-1] == pytest.approx(printed, rel=1e-5)
    fresh.cli("adopt", "--last-run").ok(f"{metric} {printed:.4f}", "blind: nothing changes")
    reaches_m5(fresh)
