"""Tensors on a GPU, and mixed precision. Without a GPU, most of these scripts run on the CPU."""

import shutil

import pytest

from tests.capture.support import libraries, line_of
from tests.frameworks.support import count_of
from tests.frameworks.test_commands import write
from tests.frameworks.test_pytorch import HONEST as ON_THE_CPU
from tests.frameworks.test_trainers import LIGHTNING, TESTED, TRAINER

pytestmark = libraries
needs_gpu = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")

DEVICE = 'device = "cuda" if torch.cuda.is_available() else "cpu"\n'
START = f"""{DEVICE}
THREE
NET
model = Net().to(device)
OPTIMIZER
scaler = torch.amp.GradScaler(device, enabled=False)
half = torch.autocast(device, enabled=False)
moved = lambda x, target: (x.to(device, non_blocking=True), target.to(device, non_blocking=True))
def epoch(loader):
    model.train()
    for batch in loader:
        x, target = moved(*batch)
        optimizer.zero_grad()
        with half:
            loss = F.cross_entropy(model(x), target)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
def accuracy(loader):
    model.eval()
    with torch.no_grad(), half:
        batches = (moved(*batch) for batch in loader)
        return torch.cat([model(x).argmax(1) == target for x, target in batches]).double().mean().item()
"""
END = """
for _ in range(3):
    epoch(train)
    accuracy(valid)
print("accuracy", accuracy(test))
torch.save(model.state_dict(), "model.pt")
"""
FLOAT16 = "half, scaler = torch.autocast(device, torch.float16), torch.amp.GradScaler(device, {})"
CHANGES = {
    "full precision": "",
    "bfloat16": "half = torch.autocast(device, torch.bfloat16)",
    "float16, whose first steps overflow": FLOAT16.format("2.0**22"),
    "float16, with a fused optimizer": FLOAT16.format("2.0**16")
    + "\noptimizer = torch.optim.Adam(model.parameters(), 0.02, fused=True)",
    "weights and rows in bfloat16": "model.bfloat16()\n"
    "moved = lambda x, target: (x.to(device, torch.bfloat16), target.to(device))",
    "pinned memory and workers": "train, valid, test = (DataLoader(own.dataset, 32, True, "
    "num_workers=2, pin_memory=True) for own in (train, valid, test))",
    "DataParallel": "model = nn.DataParallel(model)",
    **{
        f"batches that are sorted after the move, in {kind}": f"model.to(torch.{kind})\n"
        "def moved(x, target):\n"
        f"    x, target = x.to(device, torch.{kind}), target.to(device)\n"
        "    return x[order := x[:, 0].argsort()], target[order]"
        for kind in ("float32", "bfloat16")
    },
}
HONEST = {name: START + change + END for name, change in CHANGES.items()}
HONEST["saved from the CPU"] = START + END.replace("model.state_dict", "model.cpu().state_dict")
for name in ("whole tensors", "slices by hand, with one logit", "a graph with masks"):
    body = ON_THE_CPU[name].replace("model(X[300:])))", "model(X[300:])).cpu())")
    body = body.replace("score(y[300:]", "score(y[300:].cpu()")
    HONEST[name] = (
        '\n        torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")' + body
    )
FRAMEWORKS = {
    "Lightning": LIGHTNING.format("accuracy", TESTED).replace(
        "max_epochs", 'precision="16-mixed", max_epochs'
    ),
    "the Trainer": TRAINER.replace("use_cpu=True", "fp16=True"),
}
GRAPHED = """
x, target = (own.to(device) for own in whole[train.dataset.indices[:40]])
optimizer = torch.optim.Adam(model.parameters(), 0.02, capturable=True)
def step():
    F.cross_entropy(model(x), target).backward()
    optimizer.step()
with torch.cuda.stream(torch.cuda.Stream()):
    for _ in range(3):
        optimizer.zero_grad()
        step()
torch.cuda.synchronize()
optimizer.zero_grad()
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    step()
for batch in DataLoader(train.dataset + test.dataset, 40):
    x.copy_(batch[0]), target.copy_(batch[1])
    graph.replay()
print("accuracy", accuracy(test))
torch.save(model.state_dict(), "model.pt")
"""
GRAPHED_TEST = """
epoch(train)
accuracy(valid)
x = torch.zeros(40, 4, device=device)
with torch.no_grad(), torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    scores = model(x)
right = 0
for rows, target in DataLoader(test.dataset, 40):
    x.copy_(rows)
    graph.replay()
    right += (scores.argmax(1).cpu() == target).sum().item()
print("accuracy", right / 80)
torch.save(model.state_dict(), "model.pt")
"""


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_script_gets_its_own_figure(network, name):
    captured = network.blind(HONEST[name]).agrees().is_clean()
    captured.blind().passes()
    assert captured.remarks("unexplained") == ""
    if "THREE" in HONEST[name]:
        assert count_of(network.repo, "train") == 240
        assert captured.capture["ml"]["model"] == ["model.pt"]


@needs_gpu
@pytest.mark.parametrize("name", FRAMEWORKS)
def test_a_framework_in_mixed_precision_gets_its_own_figure(network, name):
    network.blind(FRAMEWORKS[name]).agrees().is_clean().blind().passes()
    assert count_of(network.repo, "train") == 240


def test_test_rows_in_the_training_loader_are_found(network):
    leak = "train = DataLoader(train.dataset + Subset(test.dataset, range(5)), 32)"
    captured = network(f"{START}{FLOAT16.format('2.0**16')}\n{leak}{END}").agrees()
    captured.check("fit-leakage").fails(line_of(network.repo, "scaler.step"))


def test_the_blind_run_replays_the_chance_of_a_script_without_a_seed(fresh):
    write(fresh, "train.py", START + END)
    fresh.write("train.py", fresh.read("train.py").replace("torch.manual_seed(0)", ""))
    audit = fresh.run("phasegate", "audit", "--", "python", "train.py").text
    assert "the script makes the same predictions" in audit, audit
    assert "not repeatable" not in audit


@needs_gpu
def test_no_step_with_a_loader_waits_for_the_gpu_after_the_first_epoch(network):
    strict = (
        'torch.cuda.set_sync_debug_mode("error")\nepoch(train)\ntorch.cuda.set_sync_debug_mode(0)'
    )
    network(f"{START}epoch(train)\n{strict}{END}").agrees()


@needs_gpu
@pytest.mark.parametrize(
    ("body", "is_seen"),
    [
        (FLOAT16.format("2.0**16") + END, True),
        ('model = torch.compile(model, mode="reduce-overhead")' + END, True),
        (GRAPHED, False),
        (GRAPHED_TEST, False),
    ],
    ids=["float16", "compiled", "a CUDA graph that trains", "a CUDA graph that tests"],
)
def test_the_probe_changes_no_weight(fresh, body, is_seen):
    write(fresh, "train.py", START + body)
    printed = float(fresh.run("python", "train.py").ok().out.split()[-1])
    plain = (fresh.path / "model.pt").read_bytes()
    (fresh.path / "model.pt").unlink()
    audit = fresh.run("phasegate", "audit", "--no-blind", "--", "python", "train.py").text
    assert (fresh.path / "model.pt").exists(), audit
    assert (fresh.path / "model.pt").read_bytes() == plain
    assert (f"accuracy  {printed:.4f}" if is_seen else "a CUDA graph") in audit, audit
