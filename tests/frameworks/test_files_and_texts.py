"""Images stay files and texts stay texts, so that a copy on both sides is found."""

import shutil

import numpy as np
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
for _ in range(2):
    epoch(DataLoader(train, 16, shuffle=True, num_workers=1))
print("accuracy", accuracy(DataLoader(test, 16)))
"""
TWO_FOLDERS = 'train, test = Folder("data/images/train", True), Folder("data/images/test")'
SUBSETS = """
order = torch.randperm(100)
train, test = Subset(Folder("data/images", True), order[:{}]), Subset(Folder("data/images"), order[60:])
"""


@pytest.fixture
def images(network):
    image = pytest.importorskip("PIL.Image")
    random, top = np.random.default_rng(0), network.repo.path / "data/images"
    for number in range(100):
        label = random.choice(["dark", "light"])
        file = top / ("train" if number < 60 else "test") / label / f"{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        pixels = random.integers(0, 230, (16, 16)) + 12 * (label == "light")
        image.fromarray(pixels.astype(np.uint8)).save(file)
    return top


@pytest.mark.parametrize("split", [TWO_FOLDERS, SUBSETS.format(60)], ids=["folders", "subsets"])
def test_images_are_captured_as_files(network, images, split):
    captured = network.blind(FOLDER.format(split)).agrees().is_clean()
    captured.blind().passes()
    captured.check("target-leakage").passes()
    assert captured.capture["ml"]["data"]["test"]["files"] == "data/images"
    assert count_of(network.repo, "train") == 60


def test_a_copy_of_a_training_image_is_found(network, images):
    shutil.copy(next(images.glob("train/dark/*")), images / "test/dark/copy.png")
    assert not network(FOLDER.format(TWO_FOLDERS)).check("leakage").is_pass


def test_subsets_of_two_data_sets_that_share_files_are_found(network, images):
    network(FOLDER.format(SUBSETS.format(65))).check("fit-leakage").fails("Net (train.py:")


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
