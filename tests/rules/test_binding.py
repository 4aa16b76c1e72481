from phasegate_hooks.contract.errors import Code
from phasegate_hooks.rules.binding import binding_problems, listed_checks, scripts_by_prefix
from phasegate_hooks.views.wording import message


def test_a_checks_name_may_hold_dashes():
    assert scripts_by_prefix(["010-no-leak.py"]) == {"010": ["work/checks/010-no-leak.py"]}


def test_binding():
    names = [
        "010-a.ps1",
        "010-a.sh",
        "0200-b.py",
        "030-a.py",
        "030-b.py",
        "040",
        "\u0660\u0665\u0660-x",
    ]
    scripts = scripts_by_prefix(names)
    assert list(scripts) == ["010", "030"]
    document = {"phases": [7, {"exit": {"checks": ["010", "020", 30, "030", "x"]}}]}
    unbound, ambiguous = binding_problems(listed_checks(document), scripts)
    assert (unbound.pointer, unbound.code) == (
        ("phases", 1, "exit", "checks", 1),
        Code.UNKNOWN_CHECK,
    )
    assert "has no file work/checks/020-*" in message(unbound)
    assert (ambiguous.pointer[-1], ambiguous.code) == (3, None)
    assert "work/checks/030-a.py, work/checks/030-b.py" in message(ambiguous)
