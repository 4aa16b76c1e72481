"""M1: every data file is in the manifest, with its hash, a source and a licence."""

import sys
from pathlib import Path
from unicodedata import normalize

from evidence import is_text, path, records
from reading import as_path, files_in, has_sha256, read_json, require, sha256


def key(file: Path) -> str:
    """macOS may store an accent apart from its letter."""
    return normalize("NFC", file.as_posix())


folder, manifest = path("rawData"), path("manifest")
found = files_in(folder) if folder.is_dir() else []
files = {key(file): file for file in found if file != manifest}
require(files, f"there is no data in {folder}; put the files there as you got them")

fields = '"sha256": "...", "source": "...", "licence": "..."'
shape = f'{{"files": [{{"path": "{min(files)}", {fields}}}]}}'
listed = read_json(manifest, shape).get("files")
entries = {}
for entry in records(listed, f"{manifest} must look like this: {shape}"):
    name = key(as_path(str(entry.get("path")).replace("\\", "/")))
    require(name in files, f"{manifest} lists {name}, which is not in {folder}")
    require(name not in entries, f"{manifest} lists {name} twice")
    entries[name] = entry

for name, file in files.items():
    require(not file.exists() or file.stat().st_size, f"{file} is empty")
    entry = entries.get(name, {})
    if not entry or not has_sha256(file, str(entry.get("sha256"))):
        digest = f"its sha256 is {sha256(file)}"
        require(entry, f"{file} is not in {manifest}; add it: {digest}")
        sys.exit(f"{file} is not the file that {manifest} lists: {digest}")
    require(is_text(entry.get("source")), f'{manifest} gives no "source" for {file}')
    licence = entry.get("licence", entry.get("license"))
    require(is_text(licence), f'{manifest} gives no "licence" for {file}')
print(f"{len(files)} data file(s) match the manifest")
