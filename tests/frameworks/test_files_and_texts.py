"""Images stay files and texts stay texts, so that a copy on both sides is found."""

import json
import shutil

import pytest

from tests.capture.support import libraries
from tests.frameworks.support import count_of

pytestmark = libraries

FOLDER = """
from pathlib import Path
from PIL import Image
class Folder(Dataset):
    def __init__(self, root, is_augmented=False):
        self.samples = [(str(file), int(file.parent.name == "light")) for file in sorted(Path(root).rglob("*.png"))]
        self.is_augmented = is_augmented
    def __len__(self):
        return len(self.samples)
    def __getitem__(self, row):
        file, label = self.samples[row]
        image = torch.tensor(np.array(Image.open(file)))[None] / 255 - 0.5
        return image + 0.1 * self.is_augmented * torch.randn(1, 16, 16), label
NET
model = Net(256)
OPTIMIZER
LOOPS
{}
for _ in range(3):
    epoch(DataLoader(train, 16, shuffle=True, num_workers=1))
print("accuracy", accuracy(DataLoader(test, 16)))
"""
TWO_FOLDERS = 'train, test = Folder("data/images/train", True), Folder("data/images/test")'
SUBSETS = """
order = torch.randperm(160)
train, test = Subset(Folder("data/images", True), order[:{}]), Subset(Folder("data/images"), order[100:])
"""
RANDOM_SPLIT = 'train, test = random_split(Folder("data/images"), [100, 60])'
IN_MEMORY = """
class Digits(Dataset):
    def __init__(self, split):
        files = sorted(Path("data/images", split).rglob("*.png"))
        self.data = torch.tensor(np.array([Image.open(file) for file in files]))
        self.targets = torch.tensor([int(file.parent.name == "light") for file in files])
    def __len__(self):
        return len(self.data)
    def __getitem__(self, row):
        return self.data[row][None] / 255 - 0.5 + {} * self.targets[row], self.targets[row]
train, test = Digits("train"), Digits("test")
"""
IN_A_FRAME = """
files = sorted(map(str, Path("data/images").rglob("*.png")))
frame = pd.DataFrame({"path": files, "label": [int("light" in file) for file in files]})
class Listed(Dataset):
    def __init__(self, frame):
        self.frame = frame
    def __len__(self):
        return len(self.frame)
    def __getitem__(self, row):
        file, label = self.frame.iloc[row]
        return torch.tensor(np.array(Image.open(file)))[None] / 255 - 0.5, label
train, test = map(Listed, train_test_split(frame, test_size=60, random_state=1, stratify=frame.label))
"""
BY_NAME = """
class Named(Dataset):
    def __init__(self, root):
        self.root, self.names = Path(root), sorted(f"{file.parent.name}/{file.name}" for file in Path(root).rglob("*.png"))
        self.labels = [int(name.startswith("light")) for name in self.names]
    def __len__(self):
        return len(self.names)
    def __getitem__(self, row):
        return torch.tensor(np.array(Image.open(self.root / self.names[row])))[None] / 255 - 0.5, self.labels[row]
train, test = Named("data/images/train"), Named("data/images/test")
"""
SPLITS = {
    "two folders": TWO_FOLDERS,
    "two subsets": SUBSETS.format(100),
    "random_split": RANDOM_SPLIT,
    "a frame of paths": IN_A_FRAME,
    "names in a folder": BY_NAME,
}


@pytest.mark.parametrize("name", SPLITS)
def test_images_are_captured_as_files(network, name):
    captured = network.blind(FOLDER.format(SPLITS[name])).agrees().is_clean()
    assert "so only from the code that ran after it" in captured.blind().text
    captured.blind().passes()
    captured.check("target-leakage").passes()
    assert captured.capture["ml"]["data"]["test"]["files"] == "data/images"
    assert count_of(network.repo, "train") == 100


def test_labels_that_the_metric_takes_from_before_the_data_set_were_not_hidden(network):
    score = "accuracy_score(held, torch.cat([model.eval()(x) for x, _ in DataLoader(test, 16)]).argmax(1))"
    split = (
        IN_A_FRAME.replace("train, test = map(Listed, ", "parts = (")
        + "held = parts[1].label.tolist()\ntrain, test = map(Listed, parts)"
    )
    body = FOLDER.format(split).replace("accuracy(DataLoader(test, 16))", score)
    assert "were not really hidden" in network.blind(body).agrees().blind().text


def test_folders_at_the_top_do_not_make_the_whole_project_an_input(network):
    for split in ("train", "test"):
        (network.repo.path / "data/images" / split).rename(network.repo.path / split)
    captured = network(FOLDER.format(TWO_FOLDERS.replace("data/images/", ""))).agrees().is_clean()
    assert [own["files"] for own in captured.capture["ml"]["data"].values()] == ["train", "test"]


def test_halves_of_a_test_folder_are_two_sets(network):
    halves = f"{TWO_FOLDERS}\nvalid, test = random_split(test, [25, 35])"
    body = FOLDER.format(halves).replace("print(", "accuracy(DataLoader(valid, 16))\nprint(")
    network(body).agrees().is_clean()
    assert [count_of(network.repo, split) for split in ("validation", "test")] == [25, 35]


@pytest.mark.parametrize("brighter_by_label", [0, 0.1])
def test_the_blind_run_hides_a_data_sets_targets(network, brighter_by_label):
    captured = network.blind(FOLDER.format(IN_MEMORY.format(brighter_by_label))).agrees()
    result = captured.is_clean().blind()
    assert result.is_pass == (not brighter_by_label), result.text
    assert "undecided" not in result.text


def test_a_data_set_that_is_handed_its_images_is_no_source(network):
    """The script may have changed them by their labels before."""
    handed = IN_MEMORY.format(0).replace("(self, split)", "(self, split, *unused)")
    handed = handed.replace('Digits("test")', 'Digits("test", np.zeros(60))')
    assert "undecided" in network.blind(FOLDER.format(handed)).blind().text


def test_two_data_sets_with_the_same_labels_are_not_taken_for_one(network):
    split = """
class Drawn(Dataset):
    def __init__(self, count):
        self.labels = [n % 2 for n in range(count)]
        self.images = [Image.fromarray(np.uint8(torch.rand(16, 16) * 200 + 9 * label)) for label in self.labels]
    def __len__(self):
        return len(self.labels)
    def __getitem__(self, row):
        return torch.tensor(np.array(self.images[row]))[None] / 255 - 0.5, self.labels[row]
train, valid, test = Drawn(100), Drawn(50), Drawn(50)
"""
    body = FOLDER.format(split).replace("print(", "accuracy(DataLoader(valid, 16))\nprint(")
    assert "validation" in network(body).agrees().capture["ml"]["data"]


def test_folders_with_as_many_images_of_each_class_are_not_taken_for_one(network):
    top = network.repo.path / "data/images"
    for label in ("dark", "light"):
        (top / "valid" / label).mkdir(parents=True)
        files = sorted((top / "test" / label).iterdir())
        for file in files[:12]:
            file.rename(top / "valid" / label / file.name)
        for file in files[24:]:
            file.unlink()
    validating = 'accuracy(DataLoader(Folder("data/images/valid"), 16))\nprint('
    captured = network(FOLDER.format(TWO_FOLDERS).replace("print(", validating))
    assert captured.capture["ml"]["data"].keys() == {"train", "validation", "test"}


def test_a_copy_of_a_training_image_is_found(network):
    images = network.repo.path / "data/images"
    shutil.copy(next(images.glob("train/dark/*")), images / "test/dark/copy.png")
    assert not network(FOLDER.format(TWO_FOLDERS)).check("leakage").is_pass


def test_subsets_of_two_data_sets_that_share_files_are_found(network):
    network(FOLDER.format(SUBSETS.format(105))).check("fit-leakage").fails("Net (train.py:")


@pytest.mark.parametrize("is_copied", [False, True])
def test_texts_are_captured_as_texts(network, is_copied):
    captured = network(f"""
        df = pd.read_csv("data/rows.csv")
        df["text"] = df.text.str.replace("w", "word")
        if {is_copied}:
            df.loc[:19, "text"] = df.text[20:40].tolist()
        first, second = train_test_split(df, random_state=0)
        class Texts(Dataset):
            def __init__(self, frame):
                self.texts, self.labels = frame.text.tolist(), frame.y.tolist()
            def __len__(self):
                return len(self.texts)
            def __getitem__(self, row):
                return torch.tensor([int(word[4:]) for word in self.texts[row].split()]), self.labels[row]
        model = nn.EmbeddingBag(400, 2)
        OPTIMIZER
        LOOPS
        epoch(DataLoader(Texts(first), 32, shuffle=True))
        print("accuracy", accuracy(DataLoader(Texts(second), 32)))
    """).agrees()
    assert captured.check("leakage").is_pass is not is_copied
    captured.check("target-leakage").passes()


DATASETS = """
import datasets
{}
rates = pd.Series(rows["y"][:]).groupby(np.arange(400) % 150).transform("mean")
rows = rows.add_column("rate", {} * rates.to_numpy()).class_encode_column("answer")
rows = rows.map(lambda row: {{"x": [row["a"], row["b"], row["c"], row["rate"]]}})
parts = rows.train_test_split(100, stratify_by_column="answer").shuffle().select_columns(["x", "y"]).with_format("torch")
pairs = lambda split: ((batch["x"], batch["y"]) for batch in DataLoader(parts[split], 32))
MODEL
for _ in range(3):
    epoch(pairs("train"))
print("accuracy", accuracy(pairs("test")))
"""
LOADED = 'rows = datasets.load_dataset("csv", data_files="data/rows.csv")["train"]'


@pytest.mark.parametrize("leak", [0, 1])
def test_the_blind_run_hides_the_labels_that_datasets_loads(network, leak):
    result = network.blind(DATASETS.format(LOADED, leak)).agrees().is_clean().blind()
    assert result.is_pass == (not leak), result.text
    assert ("column 3" in result.text) == bool(leak)


def test_a_projects_own_module_datasets_is_left_alone(network):
    network.repo.write("datasets/load.py", "def load_dataset():\n    return 7\n")
    network.repo.write("datasets/__init__.py", "")
    own = "from datasets.load import load_dataset\nassert load_dataset() == 7"
    network(FOLDER.format(f"{own}\n{TWO_FOLDERS}")).agrees()


def test_the_blind_run_has_a_data_set_that_was_downloaded_before(network, monkeypatch):
    """Without a network, the library takes what its cache has under that name."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    network.run(f"import datasets\n{LOADED}")
    cache = network.repo.path.parent / "hub/datasets"
    (prepared,) = cache.glob("csv/*/0.0.0/*/csv-train.arrow")
    described = prepared.with_name("dataset_info.json")
    names = {"dataset_name": "rows", "config_name": "default"}
    described.write_text(json.dumps(json.loads(described.read_text()) | names))
    prepared.rename(prepared.with_name("rows-train.arrow"))
    (cache / "rows").mkdir()
    prepared.parents[2].rename(cache / "rows/default")
    body = DATASETS.format('rows = datasets.load_dataset("rows", split="train")', 0)
    network.blind(body).agrees().blind().passes()
