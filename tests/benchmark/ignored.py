"""The commit hook among as many files as real ML repositories have."""

from tests.benchmark.projects import copy_of, inputs_of, prefixes, project, staging
from tests.benchmark.timing import HOOK, ratio

FILES = 100_000


def ignored(top):
    plain = project(top / "plain")
    wide = copy_of(plain, "wide")
    checks = {prefix: {"inputs": inputs_of(prefix)} for prefix in prefixes(27)}
    wide.configure(checks=checks | {"100": {"inputs": [*inputs_of("100"), "**/*.py"]}})
    wide.commit()
    case = "warm hook with a **/*.py input / without"
    ratio(case, (wide, HOOK), (plain, HOOK), 1.5, rounds=15, before=staging(wide, plain))

    large = copy_of(plain, "large")
    for n in range(FILES):
        large.write(f"data/images/{n // 1000}/{n}.jpg", "")
    apart = staging(large, plain, path="src/100/edited", then_edit=True)
    case = f"a check apart, beside {FILES:,} other files / without"
    ratio(case, (large, HOOK), (plain, HOOK), 1.5, rounds=7, before=apart)

    (large.path / "data/images").rename(large.path / "data/100/images")
    linking = ["sh", "-c", "cp -al data/100 ../links && rm -r ../links"]
    case = f"a check apart on {FILES:,} inputs / cp -al, rm -r"
    ratio(case, (large, HOOK), (large, linking), 2.5, rounds=3, seconds=20, before=apart)

    # As it is in use: the files have been linked, and their ctimes are looked up.
    large.run(*HOOK).silent()
    large.git("checkout", "src/100/edited")
    find = ["find", "data", "-printf", r"%p %s %T@ %C@\n"]
    case = f"warm hook, {FILES:,} ignored inputs / find -printf"
    ratio(case, (large, HOOK), (large, find), 2, rounds=11, before=staging(large))
