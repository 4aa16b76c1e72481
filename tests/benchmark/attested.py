"""Projects with attestations: the warm hook at M8, and `verify --attested` without the data."""

import re
import shutil

from tests.benchmark.projects import project, stage_unrelated, staging
from tests.benchmark.timing import HOOK, WRITE_TREE, ratio
from tests.support import ML, TOP, Repo
from tests.team import SIGNERS, act_as, clone_for, listing, make_keys, pull


def adopted(folder, keys):
    """The digit reader beside 20,000 other files: at M8, signed, and approved by a reviewer."""
    repo = act_as(Repo.create(folder), "maker", keys)
    shutil.copytree(TOP / "fixtures/digit-reader", folder, dirs_exist_ok=True)
    for n in range(20_000):
        repo.write(f"other/{n // 3000}/{n // 64}/file{n}.py", f"value = {n}\n")
    # The benchmark's own Python has nothing but phasegate.
    python = shutil.which("pytest").removesuffix("pytest") + "python"
    repo.run(python, "prepare.py").ok()
    repo.run(python, "train.py").ok()
    repo.cli("adopt", "--accept", "accuracy>=0.97").ok()
    repo.edit(ML, "from:", "from: UCI Machine Learning Repository")
    repo.edit(ML, "licence:", "licence: CC BY 4.0")
    digest = re.search(r"sha256: \w{64}", repo.cli("run", "020").refused().text)[0]
    repo.edit(ML, "    from:", f"    {digest}\n    from:")
    repo.edit("work/checks/070-slices.check.yml", "by:", "by: [label]")
    made = ["models/digits.joblib", "outputs/validation.csv", "outputs/test.csv"]
    paths = ["--in=train.py", "--in=data/processed", *(f"--out={path}" for path in made)]
    repo.cli("record", "train", *paths, "--", python, "train.py").ok()
    repo.write(SIGNERS, listing(keys, "maker") + listing(keys, "reviewer"))
    repo.commit()
    repo.cli("advance", "M7", "--through").ok()
    repo.cli("attest", "M8").ok()
    reviewer = clone_for(repo, "reviewer", keys)
    reviewer.cli("approve").ok()
    pull(repo, reviewer)
    repo.cli("advance").ok()
    pull(reviewer, repo)
    return stage_unrelated(repo), stage_unrelated(reviewer)


def attested(top):
    make_keys(keys := top / "keys")
    for repo, where in zip(adopted(top / "adopted", keys), ("with", "without"), strict=True):
        case = f"warm hook, adopted, M8, {where} data / write-tree"
        ratio(case, (repo, HOOK), (repo, WRITE_TREE), 4, before=staging(repo))
    maker = project(top / "attesting", attestations=True)
    maker.commit()
    for kind in ("unsigned", "signed"):
        if kind == "signed":
            act_as(maker, "maker", keys).write(SIGNERS, listing(keys, "maker"))
        maker.cli("attest").ok()
        clone = maker.clone(kind)
        cases = [(clone, ["phasegate", "verify", flag]) for flag in ("--attested", "--no-evidence")]

        def forget(clone=clone):
            shutil.rmtree(clone.path / ".git/phasegate", ignore_errors=True)

        ratio(
            f"verify --attested, {kind}, cold / --no-evidence", *cases, 2, rounds=9, before=forget
        )
