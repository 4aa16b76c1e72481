"""Which commits touch a path."""

import random

import pytest

from phasegate_hooks.git import walks
from phasegate_hooks.git.repository import Repository


def tangled_history(repo, seed, length=60):
    """With several roots, skewed clocks, and merges that take one side whole, or neither."""
    draw, script = random.Random(seed), ""
    for number in range(1, length + 1):
        count = min(number - 1, draw.choice([0, 1, 1, 1, 2, 2, 3]))
        parents = draw.sample(range(1, number), count)
        if number == length:
            parents = range(1, length)
        script += f"commit refs/heads/c{number}\nmark :{number}\n"
        script += f"committer A <a@example.com> {10**9 + draw.randrange(99)} +0000\n"
        script += f"data 3\n{number:03}\n"
        script += "".join(f"{'merge' if n else 'from'} :{p}\n" for n, p in enumerate(parents))
        path, mode = draw.choice(["own/state", "own/flow", "other"]), draw.choice([644, 755])
        written = f"M {mode} inline {path}\ndata 1\n{draw.randrange(2)}\n"
        script += draw.choice([written, written, f"D {path}\n", ""])
    repo.git("fast-import", "--quiet", stdin=script)
    return f"c{length}"


@pytest.mark.parametrize("seed", range(5))
def test_a_whole_history_gives_what_comparing_every_commit_gives(repo, seed):
    name = tangled_history(repo, seed)
    unrelated = repo.commit()
    with Repository.discover(repo.path) as opened:
        tip = opened.commit(name)
        for paths in (["own"], ["own/state", "absent"]):
            quick = walks.touching(opened, walks.Range(tip), paths)
            thorough = walks.touching(opened, walks.Range(tip, (unrelated,)), paths)
            assert 0 < len(quick) < 60
            assert [*quick.items()] == [*thorough.items()]
