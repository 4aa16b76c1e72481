"""Plain PyTorch: the script's own figure, its mistakes, and what is refused."""

import re

import pytest

from tests.capture.support import libraries, line_of
from tests.frameworks.support import count_of

pytestmark = libraries

HONEST = {
    "batches that are scaled, beside the labels and classes of the batch before": """
        THREE
        MODEL
        epoch((x.tanh(), target) for x, target in train)
        model.eval()
        right = 0
        for batch in DataLoader(test.dataset, 4):
            classes = model(batch[0].tanh()).argmax(1)
            target = batch[1]
            right += (classes == target).sum().item()
        print("accuracy", right / 80)
    """,
    "whole tensors": """
        TENSORS
        MODEL
        for _ in range(20):
            optimizer.zero_grad()
            F.cross_entropy(model(X_train), y_train).backward()
            optimizer.step()
        model.eval()
        print("accuracy", (model(X_test).argmax(1) == y_test).double().mean().item())
    """,
    "slices by hand, with one logit": """
        ARRAYS
        X, y = torch.tensor(X).float(), torch.tensor(y).float()[:, None]
        NET
        model, loss = Net(outputs=1), nn.BCEWithLogitsLoss()
        OPTIMIZER
        for _ in range(3):
            for rows in torch.randperm(300).split(32):
                value = loss(model(X[rows]), y[rows])
                optimizer.zero_grad()
                value.backward()
                optimizer.step()
        model.eval()
        with torch.no_grad():
            print("roc_auc", roc_auc_score(y[300:], torch.sigmoid(model(X[300:]))))
    """,
    "workers and noise": """
        TENSORS
        class Rows(Dataset):
            def __init__(self, X, y, is_noisy):
                self.X, self.y, self.is_noisy = X, y, is_noisy
            def __len__(self):
                return len(self.y)
            def __getitem__(self, row):
                return self.X[row] + 0.1 * self.is_noisy * torch.randn(4), self.y[row]
        MODEL
        train = DataLoader(Rows(X_train, y_train, True), 32, shuffle=True, num_workers=2, persistent_workers=True, drop_last=True)
        for _ in range(3):
            epoch(train)
        print("accuracy", accuracy(DataLoader(Rows(X_test, y_test, False), 33, shuffle=True, num_workers=1)))
    """,
    "the best epoch by validation": """
        THREE
        MODEL
        best = 0
        for number in range(6):
            epoch(train)
            if (own := accuracy(valid)) > best:
                best = own
                torch.save({"epoch": number, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, "best.pt")
        torch.save(model.state_dict(), "last.pt")
        model = Net()
        model.load_state_dict(torch.load("best.pt")["model"])
        print("accuracy", accuracy(test))
    """,
    "accumulation, no no_grad, and scikit-learn": """
        THREE
        MODEL
        for _ in range(3):
            model.train()
            for number, (x, target) in enumerate(train):
                F.cross_entropy(model(x), target).backward()
                if number % 2:
                    optimizer.step()
                    model.zero_grad()
            model.eval()
            for x, target in valid:
                F.cross_entropy(model(x), target)
        pairs = [(target, model(x).argmax(1)) for x, target in DataLoader(test.dataset, 32, shuffle=True)]
        print("f1", f1_score(*map(torch.cat, zip(*pairs))))
        torch.save(model, "model.pt")
    """,
    "a metric on each batch": """
        THREE
        MODEL
        epoch(train)
        model.eval()
        print("accuracy", sum(accuracy_score(target, model(x).argmax(1)) * len(x) for x, target in test) / 80)
    """,
    "forward called by name, and then scripted": """
        THREE
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.first, self.second = nn.Linear(4, 8), nn.Linear(8, 2)
            def forward(self, x):
                return F.log_softmax(self.second(F.dropout(F.relu(self.first(x)), 0.1, self.training)), 1)
        model = Net()
        OPTIMIZER
        for x, target in train:
            optimizer.zero_grad()
            F.nll_loss(model.forward(x), target).backward()
            optimizer.step()
        model.eval()
        print("accuracy", sum((model.forward(x).argmax(1) == target).sum().item() for x, target in test) / 80)
        torch.jit.script(model).save("model.pt")
    """,
    "forward called by name on whole tensors, and then row by row": """
        TENSORS
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.first, self.second = nn.Linear(4, 8), nn.Linear(8, 2)
            def forward(self, x):
                return self.second(self.first(x).relu())
        model = Net()
        OPTIMIZER
        for _ in range(20):
            loss = F.cross_entropy(model.forward(X_train), y_train)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            print("accuracy", np.mean([model.forward(x).argmax() == label for x, label in zip(X_test, y_test)]))
        torch.save(model.state_dict(), "model.pt")
    """,
    **{
        f"forward called by name only to test, {how}": f"""
            TENSORS
            class Net(nn.Module):
                def __init__(self):
                    super().__init__()
                    self.first, self.second, self.third = nn.Linear(4, 8), nn.Linear(8, 9), nn.Linear(9, 2)
                def forward(self, x):
                    return self.third(self.second(self.first(x).relu()).relu())
            model = Net()
            OPTIMIZER
            for _ in range(20):
                optimizer.zero_grad()
                F.cross_entropy(model(X_train), y_train).backward()
                optimizer.step()
            with torch.no_grad():
                print("accuracy", ({predicted} == y_test).double().mean().item())
        """
        for how, predicted in {
            "at once": "model.forward(X_test).argmax(1)",
            "row by row": "torch.stack([model.forward(x).argmax() for x in X_test])",
        }.items()
    },
    "a sigmoid before the loss for logits": """
        TENSORS
        model = nn.Sequential(nn.Linear(4, 1), nn.Sigmoid(), nn.Flatten(0))
        OPTIMIZER
        for _ in range(20):
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(model(X_train), y_train.float()).backward()
            optimizer.step()
        print("accuracy", ((model.eval()(X_test) > 0.5) == y_test).double().mean().item())
    """,
    "features beside the scores": """
        THREE
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.body, self.head, self.spare = nn.Linear(4, 8), nn.Linear(8, 2), nn.Linear(8, 1)
            def forward(self, x):
                return (features := self.body(x)), self.spare(features), self.head(features)
        model = Net()
        OPTIMIZER
        for x, target in train:
            optimizer.zero_grad()
            F.cross_entropy(model(x)[2], target).backward()
            optimizer.step()
        print("accuracy", sum((model(x)[2].argmax(1) == target).sum().item() for x, target in test) / 80)
    """,
    "a head on the cached features of a frozen network": """
        THREE
        NET
        LOOPS
        frozen = nn.Linear(4, 12).requires_grad_(False)
        cached = lambda loader: DataLoader(TensorDataset(*map(torch.cat, zip(*[(frozen(x), target) for x, target in loader]))), 32)
        train, test, model = cached(train), cached(test), Net(12)
        OPTIMIZER
        epoch(train)
        print("accuracy", accuracy(test))
    """,
    "validation and test in one loop": """
        THREE
        MODEL
        epoch(train)
        for loader in (valid, test):
            print("accuracy", accuracy(loader))
    """,
    "an encoder and a head": """
        THREE
        encoder, head = nn.Linear(4, 8), nn.Linear(8, 2)
        optimizer = torch.optim.Adam([*encoder.parameters(), *head.parameters()], 0.02)
        for x, target in train:
            optimizer.zero_grad()
            F.cross_entropy(head(encoder(x).relu()), target).backward()
            optimizer.step()
        with torch.no_grad():
            print("accuracy", sum((head(encoder(x).relu()).argmax(1) == target).sum().item() for x, target in test) / 80)
        torch.save([encoder.state_dict(), head.state_dict()], "model.pt")
    """,
    "a pretrained network with a new head": """
        THREE
        MODEL
        torch.save(Net().state_dict(), "base.pt")
        model.load_state_dict(torch.load("base.pt"))
        model.requires_grad_(False)
        model.layers[-1] = nn.Linear(16, 2)
        optimizer = torch.optim.Adam(model.layers[-1].parameters(), 0.05)
        epoch(train)
        epoch(train)
        print("accuracy", accuracy(test))
        torch.save(model.state_dict(), "model.pt")
    """,
    "an average that is copied into the network": """
        THREE
        MODEL
        mean = torch.optim.swa_utils.AveragedModel(model)
        for _ in range(2):
            epoch(train)
            mean.update_parameters(model)
        for own, averaged in zip(model.parameters(), mean.parameters()):
            own.data.copy_(averaged.data)
        print("accuracy", accuracy(test))
    """,
    "batch normalisation, and a pickle": """
        THREE
        model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Linear(8, 2))
        OPTIMIZER
        LOOPS
        epoch(train)
        pickle.dump(model, open("model.pt", "wb"))
        print("accuracy", accuracy(test))
    """,
    "compiled": """
        THREE
        MODEL
        model = torch.compile(model, backend="eager", fullgraph=True)
        epoch(train)
        print("accuracy", accuracy(test))
        torch.save(model.state_dict(), "model.pt")
    """,
    "batches that the script sorts": """
        THREE
        MODEL
        epoch(train)
        def in_order(loader):
            for x, target in loader:
                order = x[:, 0].argsort()
                yield x[order], target[order]
        print("accuracy", accuracy(in_order(test)))
    """,
    "sorted batches whose rows have equal sums": """
        THREE
        MODEL
        epoch(train)
        X, y = whole[test.dataset.indices]
        ranks = TensorDataset(X.argsort(1).argsort(1).float(), y)
        batches = ((x[x[:, 0].argsort()], target[x[:, 0].argsort()]) for x, target in DataLoader(ranks, 32))
        print("accuracy", accuracy(batches))
    """,
    "windows of a series, with the scaler undone": """
        series = pd.read_csv("data/series.csv")[["sales"]].to_numpy()
        scaler = StandardScaler().fit(series[:300])
        scaled = torch.tensor(scaler.transform(series)).float()
        windows, following = scaled.unfold(0, 8, 1)[:-1].transpose(1, 2), scaled[8:]
        class Forecaster(nn.Module):
            def __init__(self):
                super().__init__()
                self.lstm, self.head = nn.LSTM(1, 8, batch_first=True), nn.Linear(8, 1)
            def forward(self, x):
                return self.head(self.lstm(x)[0][:, -1])
        model = Forecaster()
        OPTIMIZER
        for x, target in DataLoader(TensorDataset(windows[:292], following[:292]), 16, shuffle=True):
            optimizer.zero_grad()
            F.mse_loss(model(x), target).backward()
            optimizer.step()
        with torch.no_grad():
            made = torch.cat([model(x) for x, _ in DataLoader(TensorDataset(windows[292:], following[292:]), 16)])
        print("mae", mean_absolute_error(scaler.inverse_transform(following[292:]), scaler.inverse_transform(made)))
    """,
    "a graph with masks": """
        WHOLE
        X, y = whole.tensors
        edges = torch.eye(400) + 0.1 * torch.eye(400).roll(1, 0)
        part = torch.randperm(400) % 5
        train, valid, test = part < 2, part == 2, part > 2
        class Graph(nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = nn.Linear(4, 2)
            def forward(self, x, edges):
                return edges @ self.layer(x)
        model = Graph()
        OPTIMIZER
        for _ in range(40):
            model.train()
            optimizer.zero_grad()
            F.cross_entropy(model(X, edges)[train], y[train]).backward()
            optimizer.step()
            model.eval()
            F.cross_entropy(model(X, edges)[valid], y[valid])
        print("accuracy", (model(X, edges).argmax(1)[test] == y[test]).double().mean().item())
    """,
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_script_gets_its_own_figure(network, name):
    captured = network.blind(HONEST[name]).agrees().is_clean()
    captured.blind().passes()
    captured.check("target-leakage").passes()
    for snippet, count in {"THREE": 240, "TENSORS": 300}.items():
        assert snippet not in HONEST[name] or count_of(network.repo, "train") == count
    assert captured.remarks("unexplained") == ""
    saved = re.findall(r'"(best.pt|model.pt)"', HONEST[name])
    assert captured.capture["ml"]["model"] == saved[:1]


@pytest.mark.parametrize("is_leaking", [False, True])
def test_labels_from_a_table_are_hidden_beside_features_that_no_reader_gave(network, is_leaking):
    start = f"""
        X = torch.tensor(np.random.default_rng(0).normal(size=(400, 4))).float()
        y = torch.tensor(pd.read_csv("data/rows.csv")["y"].to_numpy())
        X[:, 0] += {is_leaking} * y
    """
    body = HONEST["a graph with masks"].replace(
        "WHOLE\n        X, y = whole.tensors", start.strip()
    )
    result = network.blind(body).agrees().blind()
    assert result.is_pass == (not is_leaking), result.text
    assert "undecided" not in result.text


def test_a_mean_of_batch_means_gets_the_true_figure(network):
    captured = network("""
        THREE
        MODEL
        epoch(train)
        model.eval()
        print(np.mean([(model(x).argmax(1) == target).double().mean() for x, target in test]))
        print("accuracy", accuracy(test))
    """).agrees()
    assert "the script's figure may be another" in captured.remarks("unscored")


@pytest.mark.parametrize(
    "metric",
    [
        "accuracy_score(target, model(x).argmax(1))",
        'torchmetrics.functional.accuracy(model(x), target, "multiclass", num_classes=2).item()',
    ],
    ids=["scikit-learn", "torchmetrics"],
)
def test_a_mean_of_batch_means_that_was_seen_is_shown_too(network, metric):
    captured = network(f"""
        import torchmetrics
        THREE
        MODEL
        epoch(train)
        model.eval()
        print("mean", np.mean([{metric} for x, target in DataLoader(test.dataset, 70)]))
        print("accuracy", accuracy(test))
    """).agrees()
    mean, whole = map(float, re.findall(r"(?m)^\w+ (0.\d+)$", captured.result.err))
    assert f"is accuracy {mean:.4f}. All rows together give {whole:.4f}" in captured.remarks(
        "batches"
    )


TORCHMETRICS = """
import torchmetrics
THREE
MODEL
metric = torchmetrics.{}
for _ in range(2):
    epoch(train)
    model.eval()
    {}
    for x, target in test:
        metric.update(model(x).softmax(1)[:, 1], target)
    figure = metric.compute().item()
"""


@pytest.mark.parametrize(
    ("name", "metric"), [("f1", 'F1Score("binary", threshold=0.2)'), ("roc_auc", 'AUROC("binary")')]
)
def test_torchmetrics_gives_the_scripts_figure_at_its_threshold(network, name, metric):
    captured = network(TORCHMETRICS.format(metric, "metric.reset()") + f'print("{name}", figure)')
    assert captured.agrees().remarks("unscored") + captured.remarks("differs") == ""


def test_a_metric_that_is_not_reset_is_named(network):
    body = TORCHMETRICS.format('Accuracy("binary")', "") + 'print("accuracy", accuracy(test))'
    assert "it was not reset" in network(body).agrees().remarks("differs")


def test_labels_that_only_a_variable_holds_are_taken_and_named(network):
    captured = network("""
        lines = [line.split(",") for line in open("data/rows.csv")][1:]
        X, y = torch.tensor([[*map(float, line[:4])] for line in lines]), [int(line[4]) for line in lines]
        MODEL
        def score(rows, labels):
            return np.mean(model.eval()(rows).argmax(1).numpy() == labels)
        for _ in range(9):
            optimizer.zero_grad()
            F.cross_entropy(model(X[:300]), torch.tensor(y[:300])).backward()
            optimizer.step()
        print("accuracy", score(X[300:], y[300:]))
    """).agrees()
    assert "the script's variable labels" in captured.remarks("unexplained")


def test_a_small_file_of_results_is_not_taken_for_the_network(network):
    body = 'pickle.dump([0.5], open("classifier-log.pkl", "wb"))\nprint("accuracy", accuracy(test))'
    network(f"THREE\nMODEL\nepoch(train)\n{body}").agrees()


def test_a_scaler_that_was_fitted_before_the_windows_were_cut_is_named(network):
    body = HONEST["windows of a series, with the scaler undone"].replace("series[:300]", "series")
    result = network(body).agrees().check("fit-leakage")
    assert f"StandardScaler ({line_of(network.repo, 'StandardScaler()')})" in result.text


def test_the_best_checkpoint_counts_before_the_one_that_is_for_resuming(network):
    captured = network("""
        THREE
        MODEL
        for number in range(4):
            epoch(train)
            own = accuracy(valid)
            if number == 0:
                print("accuracy", own)
                torch.save(model.state_dict(), "best.pt")
            torch.save(model.state_dict(), "checkpoint.pt")
    """)
    assert captured.agrees().capture["ml"]["model"] == ["best.pt"]


def test_the_rows_before_each_sets_first_window_are_not_lost(network):
    body = HONEST["windows of a series, with the scaler undone"]
    assert network(body.replace("[292:]", "[300:]")).agrees().remarks("unexplained") == ""


@pytest.mark.parametrize("validating", ["accuracy(valid)", ""])
def test_a_test_set_that_all_went_into_training_is_found(network, validating):
    captured = network(f"""
        THREE
        MODEL
        epoch(DataLoader(train.dataset + test.dataset, 32))
        {validating}
        print("accuracy", accuracy(test))
    """).agrees()
    captured.check("fit-leakage").fails(line_of(network.repo, "optimizer.step"))


@pytest.mark.parametrize("last", ["test", "train"])
def test_a_test_loop_that_takes_the_optimizers_step_is_not_passed_over(network, last):
    captured = network(f"""
        THREE
        MODEL
        epoch(train)
        accuracy(valid)
        torch.save(model.state_dict(), "model.pt")
        epoch({last})
    """)
    assert ("trained on a further data set" in captured.remarks("unexplained")) == (last == "test")


def test_a_blend_that_is_scored_by_hand_is_not_taken_for_one_network(network):
    captured = network("""
        THREE
        MODEL
        epoch(train)
        first, model = model.eval(), Net()
        OPTIMIZER
        epoch(train)
        model.eval()
        [first(x) + model(x) for x, _ in test]
    """)
    assert "Several networks predicted the test rows together" in captured.remarks("unexplained")


def test_what_is_kept_does_not_grow_with_the_steps(network):
    body = """
        import weakref
        THREE
        MODEL
        batches = []
        for _ in range({}):
            for x, target in train:
                optimizer.zero_grad()
                F.cross_entropy(outputs := model(x), target).backward()
                optimizer.step()
                accuracy_score(target, outputs.argmax(1))
                batches.append(weakref.ref(x))
        for x, target in test:
            model.eval()(x)
            batches.append(weakref.ref(x))
        del x, outputs
        assert not any(batch() is not None for batch in batches)
    """
    sizes = []
    for epochs in (2, 40):
        network.run(body.format(epochs))
        sizes.append(sum(file.stat().st_size for file in network.last.folder.rglob("*.notes")))
        sizes[-1] += sum(file.stat().st_size for file in network.last.folder.glob("values/*"))
    assert sizes[1] < 1.05 * sizes[0]


def test_rows_that_a_loader_first_gives_in_a_later_epoch_count_as_trained(network):
    network("""
        WHOLE
        MODEL
        order = list(range(300))
        train = DataLoader(whole, 20, sampler=order)
        epoch(train)
        epoch(train)
        order[250] = 350
        epoch(train)
        accuracy(DataLoader(Subset(whole, range(300, 400)), 32))
    """).check("fit-leakage").fails("Net (train.py:")


def test_batch_normalisation_that_is_left_on_is_found(network):
    body = HONEST["batch normalisation, and a pickle"].replace(
        "accuracy(test)", "[model(x) for x, _ in test]"
    )
    network(body).check("fit-leakage").fails(f"BatchNorm1d ({line_of(network.repo, 'print')})")


def test_the_best_epoch_by_the_test_rows_is_one_of_several_candidates(network):
    captured = network("""
        THREE
        MODEL
        tried = []
        for _ in range(8):
            epoch(train)
            tried.append((accuracy(test), copy.deepcopy(model.state_dict())))
        model.load_state_dict(max(tried, key=lambda pair: pair[0])[1])
        print("accuracy", accuracy(test))
    """)
    result = captured.agrees().check("metrics", accept={"accuracy": {"min": 0.01}})
    assert "picked from 8 candidates" in result.text


def test_test_rows_in_the_training_loader_are_found_despite_noise(network):
    captured = network("""
        WHOLE
        class Noisy(Dataset):
            def __init__(self, rows):
                self.rows = rows
            def __len__(self):
                return len(self.rows)
            def __getitem__(self, row):
                return self.rows[row][0] + torch.randn(4), self.rows[row][1]
        MODEL
        epoch(DataLoader(Noisy(Subset(whole, range(310))), 32))
        print("accuracy", accuracy(DataLoader(Subset(whole, range(300, 400)), 32)))
    """).agrees()
    captured.check("fit-leakage").fails(line_of(network.repo, "optimizer.step"), "Net")


@pytest.mark.parametrize("batches", ["test", "[whole[test.dataset.indices]]"])
def test_dropout_that_is_left_on_is_found(network, batches):
    captured = network(f"""
        THREE
        MODEL
        epoch(train)
        print("accuracy", sum((model(x).argmax(1) == target).sum().item() for x, target in {batches}) / 80)
    """).agrees()
    captured.check("fit-leakage").fails(f"Dropout ({line_of(network.repo, 'print')})")
    captured.check("fit-leakage", {"except": ["Dropout:train-mode"]}).passes()


@pytest.mark.parametrize(
    "split",
    [
        "TENSORS\ntrain, test = TensorDataset(X_train, y_train), TensorDataset(X_test, y_test)",
        "WHOLE\ntrain, test = random_split(whole, [300, 100])",
    ],
    ids=["train_test_split", "random_split"],
)
def test_drop_last_leaves_rows_of_a_split_unscored(network, split):
    loops = "epoch(DataLoader(train, 32))\naccuracy(DataLoader(test, 32, drop_last=True))"
    captured = network(f"{split}\nMODEL\n{loops}")
    result = captured.check("metrics", accept={"accuracy": {"min": 0.01}})
    assert not result.is_pass
    assert line_of(network.repo, "right +=") in result.text


def test_folds_give_their_mean(network):
    captured = network("""
        WHOLE
        NET
        LOOPS
        found = []
        for fitted, held in KFold(3, shuffle=True, random_state=0).split(X):
            model = Net()
            optimizer = torch.optim.Adam(model.parameters(), 0.02)
            for _ in range(2):
                epoch(DataLoader(whole, 32, sampler=torch.utils.data.SubsetRandomSampler(fitted)))
                last = accuracy(DataLoader(Subset(whole, held), 32))
            found.append(last)
        print("accuracy", np.mean(found))
    """)
    assert "3 folds" in captured.agrees().is_clean().said


REFUSED = {
    "drop_last": (
        "epoch(DataLoader(Subset(whole, range(0, 400, 5)), 32))\naccuracy(DataLoader(Subset(whole, range(1, 400, 5)), 32, drop_last=True))",
        "predicts only 64 of its 80",
    ),
    "another checkpoint": (
        'epoch(train)\naccuracy(valid)\ntorch.save(model.state_dict(), "best.pt")\nepoch(train)\naccuracy(test)',
        "Net was saved (train.py:",
    ),
    "trained on after the test": (
        'epoch(train)\naccuracy(test)\nepoch(train)\ntorch.save(model.state_dict(), "last.pt")',
        "another step of the training",
    ),
    "weights from elsewhere": (
        "epoch(train)\naccuracy(valid)\nmodel.load_state_dict(Net().state_dict())\naccuracy(test)",
        "none that its training was seen to give",
    ),
    "an average of weights": (
        "mean = torch.optim.swa_utils.AveragedModel(model)\n"
        "for _ in range(2):\n    epoch(train)\n    accuracy(valid)\n    mean.update_parameters(model)\n"
        "model = mean\naccuracy(test)",
        "the weights that AveragedModel was last scored with",
    ),
    "rows whose labels nothing got": (
        "epoch(train)\nmodel.eval()(torch.randn(50, 4))",
        "their labels were not seen",
    ),
    "a stream": (
        "class Stream(torch.utils.data.IterableDataset):\n    def __iter__(self):\n        return iter(test.dataset)\n"
        "epoch(train)\naccuracy(valid)\naccuracy(DataLoader(Stream(), 32))",
        "a stream of rows without indices",
    ),
    "several labels": (
        "rows = DataLoader(TensorDataset(whole.tensors[0], (whole.tensors[0][:, :2] > 0).float()), 32)\n"
        "epoch(rows)\nmodel.eval()(torch.ones(3, 4))",
        "several labels for a row",
    ),
    "segmentation": (
        "model = nn.Conv2d(1, 2, 1)\nOPTIMIZER\nimages = torch.randn(40, 1, 6, 6)\n"
        "rows = TensorDataset(images, (images[:, 0] > 0).long())\n"
        "epoch(DataLoader(Subset(rows, range(30)), 8))\naccuracy(DataLoader(Subset(rows, range(30, 40)), 8))",
        "segmentation",
    ),
    "other statistics of batch normalisation": (
        "model = nn.Sequential(nn.Linear(4, 2), nn.BatchNorm1d(2))\nOPTIMIZER\nepoch(train)\n"
        'torch.save(model.state_dict(), "model.pt")\ntorch.optim.swa_utils.update_bn(train, model)\naccuracy(test)',
        "was saved (train.py:",
    ),
    "detection": (
        "class Detector(nn.Linear):\n    def forward(self, images, targets=None):\n"
        "        boxes = [F.linear(image.mean(0), self.weight) for image in images]\n"
        '        return {"loss_box_reg": sum(own.sum() for own in boxes)} if targets else [{"boxes": own} for own in boxes]\n'
        'model, rows = Detector(6, 4), [(torch.rand(3, 5, 6), {"boxes": torch.rand(n % 3, 4)}) for n in range(12)]\nOPTIMIZER\n'
        "for images, targets in DataLoader(rows[:8], 4, collate_fn=lambda batch: tuple(zip(*batch))):\n"
        "    sum(model(images, targets).values()).backward()\n    optimizer.step()\n"
        "model.eval()([image for image, _ in rows[8:]])",
        "detection or any",
    ),
    "a mask that is multiplied": (
        "(X, y), mask = whole.tensors, torch.arange(400) < 300\n"
        '(F.cross_entropy(model(X), y, reduction="none") * mask).mean().backward()\noptimizer.step()\nmodel.eval()(X)',
        "multiplying with a mask",
    ),
    "batches that are scaled and sorted": (
        "changed = lambda rows: ((x[x[:, 0].argsort()].tanh(), y[x[:, 0].argsort()]) for x, y in rows)\n"
        "epoch(changed(train))\naccuracy(changed(test))",
        "both changing and reordering",
    ),
    "only the test batches are scaled and sorted": (
        "changed = lambda rows: ((x[x[:, 0].argsort()].tanh(), y[x[:, 0].argsort()]) for x, y in rows)\n"
        "epoch(train)\naccuracy(changed(test))",
        "both changing and reordering",
    ),
    "the outputs for scaled and sorted batches are put back": (
        "epoch(train)\nmodel.eval()\nfor x, target in test:\n    order = x[:, 0].argsort()\n"
        "    F.cross_entropy(model(x[order].tanh())[order.argsort()], target)",
        "both changing and reordering",
    ),
    "augmentation at test time": (
        "epoch(train)\nmodel.eval()\n[model(x) + model(x.flip(1)) for x, _ in test]",
        "several times for one batch",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_judged_is_refused_by_name(network, name):
    body, phrase = REFUSED[name]
    network.refused(f"THREE\nMODEL\n{body}", phrase, "train.py:")
