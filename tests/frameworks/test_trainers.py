"""Lightning, the `Trainer` of Transformers, and Keras."""

import pytest

from tests.capture.support import libraries, line_of
from tests.frameworks.support import columns_of, count_of

pytestmark = libraries

LIGHTNING = """
import lightning, torchmetrics
THREE
NET
class Lit(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net, self.accuracy = Net(), torchmetrics.Accuracy("multiclass", num_classes=2)
    def training_step(self, batch):
        return F.cross_entropy(self.net(batch[0]), batch[1])
    def validation_step(self, batch):
        self.accuracy(self.net(batch[0]), batch[1])
        self.log("accuracy", self.accuracy)
    test_step = validation_step
    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.02)
best = lightning.pytorch.callbacks.ModelCheckpoint("out", "best", monitor={!r}, mode="max", save_last=True)
trainer = lightning.Trainer(max_epochs=4, logger=False, enable_progress_bar=False, callbacks=[best])
trainer.fit(Lit(), train, valid)
{}
print("accuracy", trainer.callback_metrics["accuracy"].item())
"""
TESTED = 'trainer.test(dataloaders=test, ckpt_path="best")'


def test_lightning_with_the_best_checkpoint_tested(network):
    captured = network.blind(LIGHTNING.format("accuracy", TESTED))
    assert [*captured.agrees().is_clean().capture["ml"]["data"]] == ["train", "validation", "test"]
    assert count_of(network.repo, "train") == 240
    captured.blind().passes()


def test_lightning_with_validation_alone(network):
    captured = network(LIGHTNING.format(None, "")).agrees().is_clean()
    assert captured.remarks("unscored") + captured.remarks("batches") == ""


TRAINER = """
import datasets, transformers
rows = datasets.Dataset.from_pandas(pd.read_csv("data/rows.csv")[["text", "y"]]).rename_column("y", "label")
rows = rows.map(lambda row: {"input_ids": [int(word[1:]) // 20 + 1 for word in row["text"].split()]})
first, test = rows.train_test_split(90, seed=0).values()
train, valid = first.train_test_split(70, seed=0).values()
sizes = dict(vocab_size=402, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
options = transformers.TrainingArguments(
    "out", num_train_epochs=4, learning_rate=0.02, eval_strategy="epoch", save_strategy="epoch", per_device_train_batch_size=32,
    load_best_model_at_end=True, disable_tqdm=True, report_to=[], use_cpu=True,
)
model = transformers.BertForSequenceClassification(transformers.BertConfig(**sizes))
measure = lambda given: {"accuracy": accuracy_score(given.label_ids, given.predictions.argmax(1))}
trainer = transformers.Trainer(model, options, train_dataset=train, eval_dataset=valid, compute_metrics=measure)
trainer.train()
trainer.evaluate()
print("accuracy", trainer.predict(test).metrics["test_accuracy"])
trainer.save_model("model")
"""


def test_the_trainer_with_its_best_model_loaded_at_the_end(network):
    captured = network.blind(TRAINER)
    assert captured.agrees().is_clean().capture["ml"]["model"] == ["model/model.safetensors"]
    assert [count_of(network.repo, split) for split in ("train", "validation")] == [240, 70]
    assert "text" in columns_of(network.repo, "test")
    captured.check("target-leakage").passes()
    captured.blind().passes()


KERAS = """
import keras
ARRAYS
SPLIT
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8), keras.layers.Dropout(0.1), keras.layers.Dense(1, "sigmoid")])
model.compile(keras.optimizers.Adam(0.05), "binary_crossentropy", metrics=["accuracy"])
stop = keras.callbacks.EarlyStopping(restore_best_weights=True)
history = model.fit(X_train, y_train, epochs=4, batch_size=100, verbose=0, {})
print("accuracy", {})
model.save("model.keras")
"""
ON_TEST = "validation_data=(X_test, y_test)"
VALIDATED = 'history.history["val_accuracy"][-1]'
PREDICTED = "accuracy_score(y_test, model.predict(X_test, verbose=0) > 0.5)"


@pytest.mark.parametrize(
    ("options", "figure"),
    [
        ("validation_split=0.2, callbacks=[stop]", "model.evaluate(X_test, y_test, verbose=0)[1]"),
        (ON_TEST, VALIDATED),
    ],
    ids=["evaluate", "validation_data"],
)
def test_keras_gets_its_own_figure(network, options, figure):
    captured = network.blind(KERAS.format(options, figure)).agrees().is_clean()
    captured.blind().passes()
    assert captured.capture["ml"]["model"] == ["model.keras"]


def test_keras_that_stops_on_the_test_rows_is_found(network):
    captured = network(KERAS.format(f"{ON_TEST}, callbacks=[stop]", PREDICTED)).agrees()
    captured.check("fit-leakage").fails(line_of(network.repo, "model.fit"))


def test_generation_is_refused_by_name(network):
    body = """
        import transformers
        sizes = dict(vocab_size=20, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
        model, tokens = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)), torch.randint(20, (60, 12))
        OPTIMIZER
        for (batch,) in DataLoader(TensorDataset(tokens[:40]), 8):
            model(batch, labels=batch).loss.backward()
            optimizer.step()
        model.eval().generate(tokens[40:], max_new_tokens=3, pad_token_id=0)
    """
    network.refused(body, "generation, tagging or", "train.py:")
