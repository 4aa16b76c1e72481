"""A project whose data only one clone has, and the people who work on it."""

import json
import shutil

from tests.support import Repo

EVIDENCE = ".dsh-ml-phase/evidence"
REVIEWS = ".dsh-ml-phase/reviews"
SIGNERS = ".dsh-ml-phase/signers"
DATA, SCORE = f"{EVIDENCE}/020-check.json", f"{EVIDENCE}/030-check.json"
ROLES = ("maker", "reviewer", "outsider", "spare")
INPUTS = {
    "020": {"inputs": ["data/shards", "data/test"]},
    "030": {"inputs": ["data/test", "model", "code"]},
    "040": {"inputs": ["CARD"]},
}
MEASURE = """
echo "[{\\"name\\": \\"accuracy\\", \\"value\\": 0.9$(wc -c < model)}]" > "$PHASEGATE_MEASUREMENTS"
grep -q ok model && grep -q ok code && grep -q ok data/test
"""


def make_keys(folder):
    folder.mkdir()
    for role in ROLES:
        Repo(folder).run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", role).ok()


def listing(keys, role, name=None, options=""):
    return f"{name or role}@example.com {options} {(keys / f'{role}.pub').read_text()}"


def act_as(repo, role, keys=None):
    repo.git("config", "user.name", role)
    repo.git("config", "user.email", f"{role}@example.com")
    if keys:
        repo.git("config", "gpg.format", "ssh")
        repo.git("config", "user.signingkey", keys / role)
    return repo


def clone_for(repo, role, keys=None, *options):
    """Without the data."""
    return act_as(repo.clone(role, *options), role, keys)


def give_data(source, target):
    shutil.copytree(source.path / "data", target.path / "data", dirs_exist_ok=True)
    shutil.copy(source.path / "model", target.path)


def attesting_project(folder, keys=None):
    repo = act_as(Repo.create(folder), "maker", keys)
    repo.flow(["010"], ["020"], ["030", "model"], ["040", "041"])
    repo.check("010", "grep -q ok code")
    repo.check("020", "test -d data/shards && ! grep -rq bad data/shards data/test")
    repo.check("030", MEASURE)
    repo.check("040", "grep -q ok CARD")
    repo.builtin("041", "review")
    repo.describe(model="model")
    repo.configure(attestations=True, checks=INPUTS)
    repo.write(".gitignore", "/data/\n/model\n")
    for path in ("code", "CARD", "model", "data/test", *(f"data/shards/{n}" for n in range(4))):
        repo.write(path)
    if keys:
        repo.write(SIGNERS, listing(keys, "maker") + listing(keys, "reviewer"))
    repo.commit()
    repo.cli("advance", "M2", "--through").ok()
    repo.runs()
    return repo


def change_json(repo, path, change):
    value = json.loads(repo.read(path))
    change(value)
    repo.write(path, json.dumps(value))


def pull(repo, other, *options):
    return repo.git("pull", "--quiet", "--no-rebase", *options, other.path, "main")


def outcome(repo, *options):
    return repo.cli("verify", "--json", *options).json["projects"][0]["outcome"]
