"""Whether a file is strict CSV, found out several times faster than it can be parsed."""

import codecs
import re
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rulekit.tables.grid import TOTAL

Flags = NDArray[np.bool_]
Places = NDArray[np.intp]

_CHUNK = 1 << 17  # bytes. The arrays made from them stay in the cache
LONGEST_ROW = 4_000_000  # characters: room for a book in a cell, or for 100,000 numbers
_MOST_QUOTED_LINES = 10_000  # a quote left open for longer is probably a fault, which `csv` can name
_QUOTE, _LF, _CR = b'"\n\r'


def check_strict(file: IO[bytes], separator: str, width: int) -> set[int] | None:
    """None, unless the file is UTF-8 in rows of `width` fields, properly quoted, with no empty row or total.

    If it is: the positions of the columns in which no run of digits has a leading zero, as a code's may.
    """
    mark, last, unpadded = separator.encode(), b"", set(range(width))
    file.seek(0)
    start = file.read(3)
    if start.startswith(b"x^"):  # as in a column named x^2, which Polars would take for the mark of zlib
        return None
    file.seek(3 if start == codecs.BOM_UTF8 else 0)
    while chunk := _whole_rows(file):
        if (layout := _strict_layout(chunk, mark, width)) is None:
            return None
        if not chunk.isascii():
            chunk.decode()
        unpadded -= _padded_columns(chunk, *layout, width)
        last = chunk
    cells = last[last.rfind(b"\n", 0, -1) + 1 :].decode().split(separator)
    return None if any(map(TOTAL.fullmatch, cells)) else unpadded


def _padded_columns(chunk: bytes, separators: Flags, ends: Places, width: int) -> set[int]:
    values = np.frombuffer(chunk, np.uint8) - np.uint8(ord("0"))
    digits = values < 10
    leading = (values[:-1] == 0) & digits[1:]
    leading[1:] &= ~digits[:-2]
    if not leading.any():
        return set()
    places = np.flatnonzero(leading)
    columns = _counts_before(separators, places) - ends.searchsorted(places) * (width - 1)
    return set(np.flatnonzero(np.bincount(columns)).tolist())


def _whole_rows(file: IO[bytes]) -> bytes:
    """The next chunk. It ends outside quotes, unless one is left open for too long."""
    parts = [file.read(_CHUNK) + file.readline(LONGEST_ROW + 1)]
    quoted = _QUOTE in parts[0] and np.count_nonzero(np.frombuffer(parts[0], np.uint8) == _QUOTE) % 2 == 1
    room = LONGEST_ROW
    while quoted and room > 0 and len(parts) < _MOST_QUOTED_LINES and (line := file.readline(room)):
        parts.append(line)
        room -= len(line)
        quoted ^= line.count(_QUOTE) % 2 == 1
    chunk = b"".join(parts)
    return chunk + b"\n" if chunk and not chunk.endswith(b"\n") else chunk


def _strict_layout(chunk: bytes, mark: bytes, width: int) -> tuple[Flags, Places] | None:
    """Which bytes are separators and where rows end, if the rows are strict."""
    data = np.frombuffer(chunk, np.uint8)
    separators, ends = data == mark[0], np.flatnonzero(data == _LF)
    if _CR in chunk and np.count_nonzero(data == _CR) != np.count_nonzero(data[ends - 1] == _CR):
        return None
    if _QUOTE in chunk:
        quotes, beside = np.flatnonzero(data == _QUOTE), np.zeros(256, bool)
        beside[[*mark, _QUOTE, _LF, _CR]] = True
        if len(quotes) % 2 or not (beside[data[quotes[::2] - 1]] & beside[data[quotes[1::2] + 1]]).all():
            return None
        outside = np.repeat(np.arange(len(quotes) + 1) % 2 == 0, np.diff(quotes, prepend=0, append=len(data)))
        separators, ends = separators & outside, ends[outside[ends]]
    if (np.diff(_counts_before(separators, ends), prepend=0) != width - 1).any():
        return None
    lengths = np.diff(ends, prepend=-1)
    if lengths.max() > LONGEST_ROW:
        return None
    has_short_row = lengths.min() <= 3 * width + 1  # as long as `"","",""` at most
    if has_short_row and re.search(b'\n[%s" \r]*\n' % re.escape(mark), b"\n" + chunk):
        return None
    return separators, ends


def _counts_before(flags: Flags, places: Places) -> NDArray[Any]:
    """As `flags.cumsum()[places]`, where those places are not flagged, but 64 flags at a step."""
    bits = np.packbits(flags, bitorder="little")
    words = np.append(bits, np.zeros(-len(bits) % 8, np.uint8)).view("<u8")
    later = words[places >> 6] >> (places & 63).astype(np.uint64)
    counts: NDArray[Any] = np.bitwise_count(words).cumsum(dtype=np.int64)[places >> 6] - np.bitwise_count(
        later
    )
    return counts
