"""`contamination` against its rule in plain Python."""

import contextlib
import json
import re
import time
from collections import defaultdict

import numpy as np

from tests.benchmark.builtins import measurement, ours
from tests.benchmark.timing import row

ITEMS, PLANTED = 2000, 20


def write_texts(megabytes):
    """Documents of 400 words, by Zipf's law."""
    random = np.random.default_rng(0)
    words = np.array([f"Word{n:x}{',' if n % 9 == 0 else ''}" for n in range(50_000)], object)
    shares = np.cumsum(1 / np.arange(1, len(words) + 1))

    def drawn(count):
        return " ".join(words[np.searchsorted(shares, random.random(count) * shares[-1])])

    items, passages = [drawn(30) for _ in range(ITEMS)], [drawn(100) for _ in range(20_000)]
    with open("test.jsonl", "w") as file:
        file.writelines(json.dumps({"text": it}) + "\n" for it in items)
    with open("train.jsonl", "w") as file:
        file.writelines(json.dumps({"text": f"{drawn(200)} {it}"}) + "\n" for it in items[:PLANTED])
        while file.tell() < megabytes * 10**6:
            chosen = random.integers(len(passages), size=(1000, 4))
            file.writelines(f'{{"text": "{" ".join(passages[n] for n in it)}"}}\n' for it in chosen)


def in_plain_python():
    def texts(path):
        with open(path) as file:
            yield from (re.findall(r"\w+", json.loads(line)["text"].lower()) for line in file)

    def phrases(words):
        return zip(*(words[n:] for n in range(8)), strict=False)

    items, places, found = [*texts("test.jsonl")], defaultdict(list), set()
    for item, words in enumerate(items):
        for start, phrase in enumerate(phrases(words)):
            places[phrase].append((item, start))
    places = {phrase: it for phrase, it in places.items() if len(dict(it)) <= 10}
    for words in texts("train.jsonl"):
        covered = defaultdict(set)
        for phrase in phrases(words):
            for item, start in places.get(phrase, ()):
                covered[item].update(range(start, start + 8))
        found |= {item for item, it in covered.items() if 2 * len(it) > len(items[item])}
    return len(found)


def contamination(top):
    with contextlib.chdir(top):
        write_texts(1000)
        compare()


def compare():
    data = {it: f"{it}.jsonl" for it in ("train", "test")}
    mine = ours("contamination", {"allow": 1}, data=data, columns={"text": "text"})
    row("peak memory: contamination", mine.wall, 0, mine.megabytes, " MB", 1000)
    started, used = time.perf_counter(), time.process_time()
    assert in_plain_python() == measurement("contaminated")["value"] == PLANTED
    theirs = 1000 * (time.perf_counter() - started)
    row("contamination / plain Python", mine.wall, theirs, mine.wall / theirs, limit=0.2)
    theirs = 1000 * (time.process_time() - used)
    row("  in processor time", mine.cpu, theirs, mine.cpu / theirs)
