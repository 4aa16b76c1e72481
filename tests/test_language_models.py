"""The two recipes of docs/guides/evaluation.md."""

import json
import shlex
import shutil
import sys

import pytest
import yaml

from tests.support import ML, TOP
from tests.test_docs import blocks

PAGE = "docs/guides/evaluation.md"
EVALUATE = """
import json, os
right = int(open("prompt.txt").read())
samples = [
    {"id": n, "epoch": 1, "input": f"secret {n}", "target": ""}
    | {"scores": {"correct": {"value": "CI"[n >= right]}}}
    for n in range(100)
]
about = {"task": "numbers", "model": "m", "dataset": {"samples": 100}, "config": {}}
os.makedirs("logs", exist_ok=True)
with open(f"logs/2026-01-01T00-00-{right % 60:02}-00-00_numbers_{right:022}.json", "w") as log:
    json.dump({"version": 2, "status": "success", "eval": about, "samples": samples}, log)
"""


@pytest.mark.long
def test_a_prompt_with_an_evaluation_set(repo):
    for path, content in {
        "evaluate.py": EVALUATE,
        "prompt.txt": "99",
        ".gitignore": "logs/\n",
    }.items():
        repo.write(path, content)
    _, *words = shlex.split(blocks(PAGE, "sh")[0])
    adopted = repo.cli(*(sys.executable if it == "python" else it for it in words))
    assert "nothing was captured" not in adopted.ok("correct 0.9900").text
    ml, shown = (yaml.safe_load(it) for it in (repo.read(ML), blocks(PAGE, "yaml")[0]))
    assert (ml["model"], ml["accept"]) == (shown["model"], shown["accept"])
    assert ml["predictions"]["test"] == shown["predictions"]["test"].replace(".eval", ".json")
    source = "  - {path: evaluate.py, from: ours, licence: MIT}\n"
    repo.write(ML, yaml.safe_dump(ml | {"sources": yaml.safe_load(source)}))
    repo.commit()
    repo.cli("advance", "M5", "--through").ok()
    repo.write("prompt.txt", "81")
    repo.cli("run", "061").refused("prompt.txt")
    assert "warning" not in repo.cli("record", "train").ok().text
    repo.commit()
    repo.cli("attest").refused("correct", "0.81", "--reason")
    repo.cli("attest", "--reason", "A cheaper prompt").ok()
    repo.cli("report").ok("The scores were given")
    assert "secret" not in repo.git("log", "-p", "--", ".dsh-ml-phase")


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_a_fine_tune(repo):
    questions = [" ".join(f"q{n}w{k}" for k in range(12)) for n in range(40)]
    items = ({"id": n, "topic": n % 8, "question": it} for n, it in enumerate(questions))
    repo.write("evals/golden.jsonl", lines(items))
    chats = ({"messages": [{"role": "user", "content": f"Say {it}"}]} for it in ("a", questions[6]))
    repo.write("data/train.jsonl", lines(chats))
    shutil.copytree(TOP / "tests/ml/logs/lm_eval", repo.path / "out/model")
    answer = repo.cli("adopt", "--json", "--accept", "correct>=0.8").ok().json
    assert answer["found"]["data.test"] == "evals/golden.jsonl"
    assert "out/*/samples_say_*.jsonl" in answer["candidates"]["predictions.test"]
    repo.write(ML, blocks(PAGE, "yaml")[1])
    repo.write(
        "outputs/scores.csv", "id,correct,cost\n" + "".join(f"{n},1,.01\n" for n in range(40))
    )
    repo.cli("run", "010", "060").ok("correct 1.0000, cost 0.0100")
    repo.cli("run", "071").refused("evals/golden.jsonl row 7, in data/train.jsonl row 2")


def test_a_script_that_writes_a_table_of_scores_is_adopted(repo):
    items = [{"id": n, "question": f"What is the sum of {n} and of one more?"} for n in range(40)]
    repo.write("data/test.jsonl", lines(items))
    repo.write("data/train.json", lines([{"text": "Hello"}, {"text": items[3]["question"]}]))
    repo.write("configs/train.json", '{"epochs": 3}\n')
    script = "rows = open('data/test.jsonl')\nwith open('scores.csv', 'w') as file:\n"
    script += (
        "    print('id,correct', *(f'{n},1' for n, _ in enumerate(rows)), sep='\\n', file=file)"
    )
    repo.write("evaluate.py", script)
    repo.commit()
    adopted = repo.cli("adopt", "--accept", "correct>=0.8", "--", "python", "evaluate.py")
    adopted.ok("correct 1.0000", "✗ 071 contamination: 1 item of data/test.jsonl")
    repo.cli("run", "061").ok()


@pytest.mark.parametrize("path", ["golden.jsonl", "questions.jsonl"])
def test_items_that_a_script_read_and_did_not_score_are_missing(repo, path):
    repo.write(path, lines({"id": n, "question": f"What follows {n}?"} for n in range(200)))
    script = f"rows = open({path!r}).readlines()[:140]\nwith open('scores.csv', 'w') as file:\n"
    script += "    print('id,correct', *(f'{n},1' for n in range(len(rows))), sep='\\n', file=file)"
    repo.write("evaluate.py", f"{script}\nopen('eval_answers.csv', 'w').write('id,said\\n0,1')")
    repo.commit()
    repo.cli("adopt", "--accept", "correct>=0.8", "--", "python", "evaluate.py")
    assert yaml.safe_load(repo.read(ML))["data"]["test"] == path
    repo.cli("run", "060").refused(f"60 items of {path} have no score")
