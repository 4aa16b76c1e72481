from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.evidence.store import Store
from phasegate_hooks.evidence.tracked import Tracked
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree


def test_remembered_folders_give_what_a_fresh_look_does(repo, tmp_path):
    def summary(store):
        repo.git("add", "--all")
        with Repository.discover(repo.path) as git:
            found = Tracked(Tree.staged(git), Pattern("", "**/*.py")).summary(
                Store(tmp_path / store)
            )
            return found, git.objects.tree.cache_info().misses

    for n in range(12):
        repo.write(f"src/{n}/a.py")
    seen = [summary("kept")[0].digest]
    edits = ["echo >> src/1/a.py", "mv src/2 src/two", "mv src/3/a.py src/3/b.py", "rm -r src/4"]
    for n, edit in enumerate([*edits, "mkdir new; touch new/notes src/5/notes"]):
        repo.run("sh", "-c", edit).ok()
        found, trees_read = summary("kept")
        assert found == summary(f"fresh{n}")[0]
        assert trees_read <= 4
        assert found.files == len(repo.git("ls-files", "*.py").split())
        seen.append(found.digest)
    assert (len(set(seen)), seen[-1]) == (len(edits) + 1, seen[-2])
