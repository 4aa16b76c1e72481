import json

from tests.lineage.support import dvc
from tests.lineage.test_pins import differing, pins_of

MIB = 2**20
FILES = {
    "text": b"a\r\nb\r\n",
    "binary": b"\0a\r\n",
    "accents": b"\xe9\xe9\xe9\r\n",
    "empty": b"",
    "long": b"a" * (MIB - 1) + b"\r\n\0" + b"\r\n" * MIB,
}
# How DVC 3 itself hashes for each of the two kinds of .dvc file.
WRITE_PINS = """
from dvc.fs import localfs
from dvc_data.hashfile.build import build
from dvc_data.hashfile.db import HashFileDB
for name, kind in [("md5-dos2unix", {}), ("md5", {"hash": "md5"})]:
    for path in ["data", *(f"data/{it}" for it in os.listdir("data"))]:
        odb = HashFileDB(localfs, os.path.abspath(".git/odb"), hash_name=name)
        found = build(odb, os.path.abspath(path), localfs, name, dry_run=True)[2]
        out = {"path": path, "md5": found.hash_info.value, **kind}
        json.dump({"outs": [out]}, open(f"{name}-{os.path.basename(path)}.dvc", "w"))
files = [{"relpath": it["relpath"], "md5": it["md5"]} for it in build(
    odb, os.path.abspath("data"), localfs, "md5", dry_run=True)[2].as_list()]
out = {"path": ".", "hash": "md5", "files": files}
json.dump({"wdir": "data", "outs": [out]}, open("listed.dvc", "w"))
"""


def test_both_of_dvcs_hashes_and_a_listed_folder(repo):
    repo.write(".gitignore", "/data\n")
    for name, content in FILES.items():
        repo.write(f"data/{name}", content)
    dvc(repo, WRITE_PINS)
    repo.commit()
    assert len(pins_of(repo)) == 13
    assert differing(repo) == {}
    old, new = (
        json.loads(repo.read(f"{it}-long.dvc"))["outs"][0] for it in ("md5-dos2unix", "md5")
    )
    assert old["md5"] != new["md5"]
