import pytest

from phasegate_hooks.blind import replaying
from tests.capture.conftest import capture, forker  # noqa: F401


@pytest.fixture
def blind(capture, monkeypatch):  # noqa: F811
    """Captures a script and makes its blind run, each in a fork that has the libraries already."""

    def exit_code(command, folder, env, output, seconds):
        assert command[1:] == ["train.py"]
        return capture.fork(folder, env, output.name)

    monkeypatch.setattr(replaying, "_exit_code", exit_code)
    return capture.blind
