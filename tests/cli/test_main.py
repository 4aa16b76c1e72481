import re

from phasegate_hooks.cli.main import COMMANDS


def test_the_help_lists_each_command_once_and_the_first_steps_first(repo):
    listed = re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", repo.cli("--help").ok("Start here:").out)
    assert listed[:6] == ["audit", "demo", "adopt", "install", "status", "advance"]
    assert sorted(listed) == sorted(COMMANDS)
