"""M1: every data file is in the manifest, with a matching hash, a source and a licence."""

import os
from pathlib import Path

from evidence import is_text, path, read_json, records, require, sha256

folder, manifest = path("rawData"), path("manifest")
files = {
    Path(parent, name)
    for parent, _, names in os.walk(folder, followlinks=True)
    for name in names
    if name not in (".gitignore", ".gitkeep", ".DS_Store") and not name.endswith(".dvc")
} - {manifest}
require(files, f"there is no data in {folder}; put the files there as you received them")

example = min(files).as_posix()
shape = (
    f'{{"files": [{{"path": "{example}", "sha256": "...", "source": "...", "licence": "..."}}]}}'
)
listed = records(
    read_json(manifest, shape).get("files"), f"{manifest} must look like this: {shape}"
)
entries = {Path(str(entry.get("path"))): entry for entry in listed}

for file in sorted(files | set(entries)):
    require(file in files, f"{manifest} lists {file}, which is not in {folder}")
    require(file.is_file() and file.stat().st_size, f"{file} is empty")
    digest = sha256(file)
    require(file in entries, f"{file} is not in {manifest}; add it, with the sha256 {digest}")
    entry = entries[file]
    require(is_text(entry.get("source")), f'{manifest} gives no "source" for {file}')
    licence = entry.get("licence", entry.get("license"))
    require(is_text(licence), f'{manifest} gives no "licence" for {file}')
    matches = str(entry.get("sha256")).lower() == digest
    require(matches, f"{file} is not the file that {manifest} lists: its sha256 is {digest}")
print(f"{len(files)} data file(s) match the manifest")
