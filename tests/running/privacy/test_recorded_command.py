import shlex
import sys

import pytest

from phasegate_hooks.running.privacy.recorded_command import masked
from tests.support import posix_only

pytestmark = posix_only


@pytest.mark.parametrize(
    "command",
    [
        "python train.py --max-tokens 100 --sort-key id --tokenizer=bert lr=0.1 --no-auth --x",
        "sh -c 'sed /x/d a/b | tr a b > /dev/null; echo $TOKEN ${HOME}/x'",
        "curl https://example.com/usr/x s3://bucket/tmp/x ../tmp/x ./tmp/x",
    ],
)
def test_an_ordinary_command_stays_as_it_is(command, tmp_path):
    words = tuple(shlex.split(command))
    assert masked(words, tmp_path, tmp_path) == (words, False)


def test_paths_inside_the_repository_and_the_program_become_portable(tmp_path):
    command = [sys.executable, f"{tmp_path}/src/a.py", f"--out={tmp_path}/m", str(tmp_path)]
    words, is_masked = masked(command, tmp_path / "src", tmp_path)
    assert words == (sys.executable.rpartition("/")[2], "./a.py", "--out=../m", "..")
    assert not is_masked


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("x --plain from-the-environment", "x --plain ***"),
        ("x --api-key hunter2 --hf_token=hunter2", "x --api-key *** --hf_token=***"),
        ("env 'DB_PASSWORD=hunter2 and more' x", "env DB_PASSWORD=*** x"),
        ("sh -c 'x --password \"hunter2 y\" && y'", "sh -c x --password *** && y"),
        ("x 'https://h/x?a=1&token=hunter2&b=2'", "x https://h/x?a=1&token=***&b=2"),
        ("x postgres://me:hunter2@h/db", "x postgres://me:***@h/db"),
        ("x -H 'Authorization: Bearer hunter2'", "x -H Authorization: Bearer ***"),
        ("""x '{"api_key":"hunter2"}'""", 'x {"api_key":***}'),
        ("x --wandb-key a --authToken b --pwd c", "x --wandb-key *** --authToken *** --pwd ***"),
        ("x --key=a wandb.key=b -H 'X-Api-Key: c'", "x --key=*** wandb.key=*** -H X-Api-Key: ***"),
        ("x hf_abcdefghijklmnopqrstuvwxyz", "x hf_***"),
        ("cc -I/usr/me/include", "cc -I.../include"),
        ("x --cache=/usr/me/cache file:///usr/a", "x --cache=.../cache file://.../a"),
    ],
)
def test_secrets_and_local_paths_are_left_out(command, kept, tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "from-the-environment")
    words, is_masked = masked(shlex.split(command), tmp_path, tmp_path)
    assert (" ".join(words), is_masked) == (kept, True)
