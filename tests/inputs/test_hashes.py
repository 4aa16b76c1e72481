import hashlib
from contextlib import contextmanager

import pytest

from phasegate_hooks.contract.errors import RefusalError
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.inputs.hashes import Hashes
from phasegate_hooks.views.wording import say


def test_a_file_is_read_a_block_at_a_time_and_progress_can_be_asked_for_meanwhile(repo):
    data, seen = bytes(3 * MIB), []

    class Watching(Progress):
        @contextmanager
        def working(self, doing, step):
            self.now = lambda: f"{say(doing)}: {step()}"
            yield

    class Noting:
        def __init__(self):
            self.real = hashlib.sha256()
            self.hexdigest = self.real.hexdigest

        def update(self, block):
            seen.append((len(block), progress.now()))
            self.real.update(block)

    files, progress = {"data": repo.write("data", data, settled=True).stat()}, Watching()
    with Repository.discover(repo.path) as opened:
        found = Hashes(opened, progress).of(files, new=Noting)
    assert found == {"data": hashlib.sha256(data).hexdigest()}
    assert [size for size, _ in seen] == [MIB] * 3
    assert seen[-1][1] == "hashing data: 2.1 MB of 3.1 MB"


def test_a_file_that_changes_under_the_hash_gets_none(repo):
    files = {"data": repo.write("data", "one", settled=True).stat()}
    repo.write("data", "other")
    with Repository.discover(repo.path) as opened, pytest.raises(RefusalError) as refusal:
        Hashes(opened, Progress()).of(files)
    assert refusal.value.reason == Why.FILE_IN_FLUX(path="data")
