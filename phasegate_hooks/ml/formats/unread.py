"""Formats that are not read. Each is refused by its name, with the line that converts it."""

import os
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.ml.report import Finding


class Unread(NamedTuple):
    what: str
    conversion: str
    suffixes: tuple[str, ...] = ()
    starts: tuple[bytes, ...] = ()

    def refusal(self, shown: str) -> Finding:
        fix = f"convert it, and name the result: {self.conversion}"
        return Finding(f"{shown} is {self.what}, which phasegate does not read", fix)


def _by_pandas(reader: str) -> str:
    return f'pandas.{reader}(PATH).to_parquet("NEW.parquet")'


_ZIP = b"PK\3\4"
_FILES = (
    Unread("a NumPy archive", 'numpy.save("NEW.npy", numpy.load(PATH)[NAME])', (".npz",)),
    Unread("a PyTorch file", 'numpy.save("NEW.npy", torch.load(PATH).numpy())', (".pt", ".pth")),
    Unread("a zip archive", "python -m zipfile -e PATH FOLDER", (".zip",)),
    Unread(
        "an Excel workbook",
        _by_pandas("read_excel"),
        (".xlsx", ".xls"),
        (_ZIP, b"\xd0\xcf\x11\xe0"),
    ),
    Unread("a Feather file", _by_pandas("read_feather"), (".feather",), (b"ARROW1", b"FEA1")),
    Unread("an HDF5 file", _by_pandas("read_hdf"), (".h5", ".hdf5"), (b"\x89HDF",)),
    Unread(
        "a pickle",
        _by_pandas("read_pickle"),
        (".pkl", ".pickle", ".joblib"),
        (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
    ),
    Unread("an ORC file", _by_pandas("read_orc"), (".orc",)),
    Unread("an Avro file", 'polars.read_avro(PATH).write_parquet("NEW.parquet")', (".avro",)),
    Unread("an SQLite database", 'sqlite3 -csv -header PATH "SELECT ..."', (), (b"SQLite format",)),
    Unread("a TFRecord file", "write its examples as Parquet", (".tfrecord", ".tfrecords")),
    Unread("compressed with Zstandard", "zstd -d PATH", (".zst",), (b"\x28\xb5\x2f\xfd",)),
    Unread("compressed with xz", "xz -dk PATH", (".xz",), (b"\xfd7zXZ",)),
    Unread("compressed with bzip2", "bzip2 -dk PATH", (".bz2",), (b"BZh91AY",)),
)
SUFFIXES = tuple(suffix for it in _FILES for suffix in it.suffixes)

# Their folders keep the files of earlier versions, and only a log tells which still count.
_FOLDERS = {
    "_delta_log": Unread(
        "a Delta Lake table", 'deltalake.DeltaTable(PATH).to_pandas().to_parquet("NEW.parquet")'
    ),
    ".hoodie": Unread("a Hudi table", 'spark.read.format("hudi").load(PATH).write.parquet("NEW")'),
    "metadata/*.metadata.json": Unread(
        "an Iceberg table", 'polars.scan_iceberg(METADATA).sink_parquet("NEW.parquet")'
    ),
}


def refuse_file(shown: str, start: bytes) -> None:
    named = (it for it in _FILES if shown.lower().endswith(it.suffixes))
    if found := next(named, None) or next(
        (it for it in _FILES if start.startswith(it.starts)), None
    ):
        raise found.refusal(shown)


def refuse_folders(paths: list[str]) -> None:
    """Any folder that holds one of these files."""
    folders = {above for it in {*map(os.path.dirname, paths)} for above in Path(it, "_").parents}
    for folder in sorted(folders):
        for mark, unread in _FOLDERS.items():
            if any(folder.glob(mark)):
                raise unread.refusal(folder.as_posix())
