"""The extents of sheets in Excel's binary formats, from the headers of their records."""

import struct
import zipfile
from collections.abc import Iterator
from typing import IO

import olefile

from rulekit.tables.extents import check_extent, linked_parts

_XLS_RECORD, _XLS_CELL, _U16, _U32 = map(struct.Struct, ("<HH", "<HH", "<H", "<I"))
# Types of record, from the specifications MS-XLS and MS-XLSB.
_XLS_START, _XLS_PASSWORD, _XLS_SHEET, _XLS_RUN_OF_NUMBERS = 0x809, 0x2F, 0x85, 0xBD
_XLS_VALUES = frozenset((0x06, _XLS_RUN_OF_NUMBERS, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E))
_XLSB_ROW, _XLSB_VALUES, _XLSB_SHEET = 0, range(2, 12), 156


def check_xls(file: IO[bytes], label: str) -> None:
    """Every sheet, since all are loaded at once."""
    with olefile.OleFileIO(file) as book:
        stream = next(filter(book.exists, ("Workbook", "Book")), None)
        content = book.openstream(stream).read() if stream else b""
    names: dict[int, str] = {}  # by the place where each sheet starts
    sheet, height, width, n_values, end = "", 0, 0, 0, 0
    while end + _XLS_RECORD.size <= len(content):
        place, start = end, end + _XLS_RECORD.size
        kind, size = _XLS_RECORD.unpack_from(content, place)
        end = start + size
        if kind in _XLS_VALUES:
            row, first = _XLS_CELL.unpack_from(content, start)
            last = _U16.unpack_from(content, end - 2)[0] if kind == _XLS_RUN_OF_NUMBERS else first
            height, width, n_values = max(height, row + 1), max(width, last + 1), n_values + last - first + 1
        elif kind == _XLS_SHEET:
            names[_U32.unpack_from(content, start)[0]] = _xls_name(content[start + 6 : end])
        elif kind == _XLS_START and place in names:
            check_extent(label, sheet, height, width, n_values)
            sheet, height, width, n_values = names[place], 0, 0, 0
        elif kind == _XLS_PASSWORD:  # the rest is encrypted, which the reader will say
            return
    check_extent(label, sheet, height, width, n_values)


def _xls_name(field: bytes) -> str:
    """After the length, a flag tells whether characters take two bytes."""
    return field[2:].decode("utf-16-le" if field[1:2] == b"\1" else "latin-1", "replace")


def check_xlsb(book: zipfile.ZipFile, label: str, sheet: str) -> None:
    links = {}
    for kind, body in _xlsb_records(book.read("xl/workbook.bin")):
        if kind == _XLSB_SHEET:  # two numbers, then the link and the name, each after its length
            name_at = 12 + 2 * _U32.unpack_from(body, 8)[0]
            links[body[name_at + 4 :].decode("utf-16-le")] = body[12:name_at].decode("utf-16-le")
    part = linked_parts(book, "workbook.bin")[links[sheet]]
    row, height, width, n_values = 0, 0, 0, 0
    for kind, body in _xlsb_records(book.read(part)):
        if kind in _XLSB_VALUES:
            height, width = max(height, row + 1), max(width, _U32.unpack_from(body)[0] + 1)
            n_values += 1
        elif kind == _XLSB_ROW:
            (row,) = _U32.unpack_from(body)
    check_extent(label, sheet, height, width, n_values)


def _xlsb_records(content: bytes) -> Iterator[tuple[int, bytes]]:
    place = 0
    while place < len(content):
        kind, place = _varint(content, place)
        size, place = _varint(content, place)
        yield kind, content[place : place + size]
        place += size


def _varint(content: bytes, place: int) -> tuple[int, int]:
    """A number in up to four bytes of seven bits, the lowest first; and the place after it."""
    number = 0
    for shift in (0, 7, 14, 21):
        byte, place = content[place], place + 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number, place
