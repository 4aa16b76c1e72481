"""Writing a record where git will take it."""

from pathlib import Path

from phasegate_hooks.basics.text import compact_json
from phasegate_hooks.basics.writing import write_durably
from phasegate_hooks.contract.layout import FOLDER
from phasegate_hooks.contract.runs import RunRecord
from phasegate_hooks.git.repository import Repository

# Many a .gitignore has `runs/` for TensorBoard's logs, or `*.json`.
_KEEP_RECORDS = b"!/runs/\n!/runs/*.json\n"


def write(repo: Repository, root: str, record: RunRecord) -> list[Path]:
    """The files that changed."""
    file, written = repo.root / root / record.file, []
    data = compact_json(record.to_json())
    if not file.is_file() or file.read_bytes().replace(b"\r\n", b"\n") != data:
        write_durably(file, data)
        written.append(file)
    if repo.ignored_among([file.relative_to(repo.root).as_posix()]):
        rules = repo.root / root / FOLDER / ".gitignore"
        old = rules.read_bytes() if rules.exists() else b""
        if _KEEP_RECORDS not in old:
            write_durably(rules, b"\n".join(filter(None, (old, _KEEP_RECORDS))))
            written.append(rules)
    return written
