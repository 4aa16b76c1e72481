"""Images that are earlier ones, resized, flipped or encoded again."""

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from io import BytesIO
from itertools import compress, islice

import numpy as np

from phasegate_hooks.ml.leaks.comparisons import Pair
from phasegate_hooks.ml.report import Report, rows
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables.table import EXAMPLES, Table

_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp")
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP")
_MOST_PIXELS = 50_000_000
MOST_SHARING = 10
"""A file that more rows of a split have is a placeholder."""
_SIDE = 16
_MOST_BITS = 6
_ALIKE = 0.995
"""The correlation of two thumbnails. Different digits or X-rays can share a hash, but not this."""
_GRID = np.arange(_SIDE * _SIDE).reshape(_SIDE, _SIDE)
_VIEWS = (_GRID.ravel(), np.fliplr(_GRID).ravel(), np.flipud(_GRID).ravel())
"""The order of a thumbnail's pixels as it is, mirrored, and upside down."""
_COSINES = np.cos(np.pi * np.outer(np.arange(8), np.arange(_SIDE) + 0.5) / _SIDE).astype(np.float32)


def are_in(table: Table, name: str) -> bool:
    """Whether a column holds images: as the content of the rows' files, or in its own cells."""
    if name == table.content:
        return any(path.lower().endswith(_SUFFIXES) for path in table.files)
    return any(_thumbnail(BytesIO(it)) is not None for it in _first_blobs(table, name))


def holds_files(table: Table, name: str) -> bool:
    """Plain bytes count only as images, since some writers store any text so."""
    if not _first_blobs(table, name):
        return False
    return table.parts[0].by_name[name].type != "BLOB" or are_in(table, name)


def _first_blobs(table: Table, name: str) -> list[bytes]:
    part = table.parts[0]
    if not (blob := name in part.by_name and part.by_name[name].blob):
        return []
    rows = part.query(f"SELECT {blob} FROM {part.head} WHERE {blob} IS NOT NULL LIMIT 10")
    return [cell for (cell,) in rows]


class Thumbnails:
    def __init__(self, report: Report, table: Table, name: str) -> None:
        self._pixels = np.zeros((table.size, _SIDE * _SIDE), np.uint8)
        is_read = np.zeros(table.size, bool)
        # Pillow warns of odd metadata, and of the sizes that are refused here anyway.
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(4) as pool:
            for n, pixels in enumerate(_thumbnails(table, name, pool)):
                if n % 1000 == 0:
                    table.engine.show(f"looking at {table.shown}: {n:,} of {table.size:,} images")
                if pixels is not None:
                    self._pixels[n], is_read[n] = pixels, True
        if count := int((~is_read).sum()):
            files = ", ".join(islice(compress(table.files, ~is_read), EXAMPLES))
            first = files if name == table.content else table.marked(~is_read).where
            why = f"Damaged, no image, or over {_MOST_PIXELS // 10**6} megapixels"
            report.note(f"{why}, so compared by its bytes alone, in {rows(count)}: {first}")
        # A blank image resembles every other.
        self.has_picture = np.ptp(self._pixels, axis=1) > 4
        whole = self._pixels.view(f"V{_SIDE * _SIDE}").ravel()
        _, which, counts = np.unique(whole, return_inverse=True, return_counts=True)
        self.has_picture &= counts[which] <= MOST_SHARING
        blocks = np.array_split(self._pixels, 1 + table.size // 10_000)
        self.hashes = np.concatenate([*map(_hashes, blocks)])
        """For each image, a hash of each of its views."""

    def normalised(self, indexes: Array | list[int]) -> Array:
        centred = self._pixels[indexes] - self._pixels[indexes].mean(axis=1, keepdims=True)
        return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True))


def find(pair: Pair, thumbnails: dict[Table, Thumbnails]) -> Array:
    """Which of the later rows have such an image among the earlier ones."""
    ours = thumbnails[pair.later.extract.table]
    probes = np.flatnonzero(pair.later.mask() & ours.has_picture)
    found = np.zeros(len(ours.hashes), bool)
    for side in pair.earlier:
        theirs = thumbnails[side.extract.table]
        known = np.flatnonzero(side.mask() & theirs.has_picture)
        hashes = theirs.hashes[known, 0]
        for n in probes.tolist():
            for view, own in zip(_VIEWS, ours.hashes[n], strict=True):
                if len(close := known[np.bitwise_count(hashes ^ own) <= _MOST_BITS]):
                    likeness = theirs.normalised(close) @ ours.normalised([n])[0, view]
                    found[n] |= likeness.max() > _ALIKE
    return found


def _thumbnails(table: Table, name: str, pool: Executor) -> Iterator[Array | None]:
    if name == table.content:
        yield from pool.map(_thumbnail, table.files)
        return
    for part in table.parts:
        blob = name in part.by_name and part.by_name[name].blob
        query = f"SELECT {blob or 'NULL'} FROM {part.source}"
        yield from table.engine.mapped(query, partial(pool.map, _of_cell))


def _of_cell(cell: bytes | None) -> Array | None:
    """A row without an image has a blank one."""
    return _thumbnail(BytesIO(cell)) if cell else np.zeros(_SIDE * _SIDE, np.uint8)


def _thumbnail(file: str | BytesIO) -> Array | None:
    from PIL import Image, ImageOps  # Tables have no need of it.

    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > _MOST_PIXELS:
                return None
            image.draft("L", (8 * _SIDE, 8 * _SIDE))
            upright = ImageOps.exif_transpose(image)
            # Pillow would clip 16 bits to 8.
            grey = upright.convert("F" if upright.mode.startswith(("I", "F")) else "L")
            pixels = np.asarray(grey.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), float)
    except Exception:  # Each decoder has errors of its own.
        return None
    pixels = np.nan_to_num(pixels).ravel()
    return np.asarray(np.clip(pixels * 255 / max(pixels.max(), 255), 0, 255), np.uint8)


def _hashes(pixels: Array) -> Array:
    return np.column_stack([_hash(pixels[:, view]) for view in _VIEWS])


def _hash(pixels: Array) -> Array:
    """A bit for each of the 64 lowest frequencies: is it stronger than their median?"""
    strengths = (_COSINES @ pixels.reshape(-1, _SIDE, _SIDE) @ _COSINES.T).reshape(-1, 64)
    bits = strengths > np.median(strengths, axis=1, keepdims=True)
    return np.packbits(bits, axis=1).view(np.uint64).ravel()
