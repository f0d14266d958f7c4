"""Whether a file is strict CSV, found out several times faster than it can be parsed."""

import codecs
import re
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rulekit.tables.grid import TOTAL

CHUNK = 1 << 20
LONGEST_ROW = 4_000_000  # characters: room for a book in a cell, or for 100,000 numbers
_MOST_QUOTED_LINES = 10_000  # a quote left open for longer is probably a fault, which `csv` can name
_QUOTE, _LF, _CR = b'"\n\r'


def is_strict(file: IO[bytes], separator: str, width: int) -> bool:
    """Whether the file is UTF-8 in rows of `width` fields, properly quoted, with no empty row or total."""
    mark, last = separator.encode(), b""
    file.seek(0)
    start = file.read(3)
    if start.startswith(b"x^"):  # as in a column named x^2, which Polars would take for the mark of zlib
        return False
    file.seek(3 if start == codecs.BOM_UTF8 else 0)
    while chunk := _whole_rows(file):
        if not _rows_are_strict(chunk, mark, width):
            return False
        if not chunk.isascii():
            chunk.decode()
        last = chunk
    cells = last[last.rfind(b"\n", 0, -1) + 1 :].decode().split(separator)
    return not any(map(TOTAL.fullmatch, cells))


def _whole_rows(file: IO[bytes]) -> bytes:
    """The next chunk. It ends outside quotes, unless one is left open for too long."""
    parts = [file.read(CHUNK) + file.readline(LONGEST_ROW + 1)]
    quoted = _QUOTE in parts[0] and np.count_nonzero(np.frombuffer(parts[0], np.uint8) == _QUOTE) % 2 == 1
    room = LONGEST_ROW
    while quoted and room > 0 and len(parts) < _MOST_QUOTED_LINES and (line := file.readline(room)):
        parts.append(line)
        room -= len(line)
        quoted ^= line.count(_QUOTE) % 2 == 1
    chunk = b"".join(parts)
    return chunk + b"\n" if chunk and not chunk.endswith(b"\n") else chunk


def _rows_are_strict(chunk: bytes, mark: bytes, width: int) -> bool:
    data = np.frombuffer(chunk, np.uint8)
    separators, ends = data == mark[0], np.flatnonzero(data == _LF)
    if _CR in chunk and np.count_nonzero(data == _CR) != np.count_nonzero(data[ends - 1] == _CR):
        return False
    if _QUOTE in chunk:
        quotes, beside = np.flatnonzero(data == _QUOTE), np.zeros(256, bool)
        beside[[*mark, _QUOTE, _LF, _CR]] = True
        if len(quotes) % 2 or not (beside[data[quotes[::2] - 1]] & beside[data[quotes[1::2] + 1]]).all():
            return False
        outside = np.repeat(np.arange(len(quotes) + 1) % 2 == 0, np.diff(quotes, prepend=0, append=len(data)))
        separators, ends = separators & outside, ends[outside[ends]]
    if (np.diff(_counts_before(separators, ends), prepend=0) != width - 1).any():
        return False
    lengths = np.diff(ends, prepend=-1)
    if lengths.max() > LONGEST_ROW:
        return False
    has_short_row = lengths.min() <= 3 * width + 1  # as long as `"","",""` at most
    return not (has_short_row and re.search(b'\n[%s" \r]*\n' % re.escape(mark), b"\n" + chunk))


def _counts_before(flags: NDArray[np.bool_], places: NDArray[np.intp]) -> NDArray[Any]:
    """As `flags.cumsum()[places]`, where those places are not flagged, but 64 flags at a step."""
    bits = np.packbits(flags, bitorder="little")
    words = np.append(bits, np.zeros(-len(bits) % 8, np.uint8)).view("<u8")
    later = words[places >> 6] >> (places & 63).astype(np.uint64)
    counts: NDArray[Any] = np.bitwise_count(words).cumsum(dtype=np.int64)[places >> 6] - np.bitwise_count(
        later
    )
    return counts
