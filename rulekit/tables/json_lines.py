"""Open JSON Lines, or one JSON array of objects.

Polars gives every nested key a column, at a cost that grows far faster than the file. So it is shown the rows
with their nested values blanked, a chunk at a time, and is then told the types.
"""

import json
import re
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

import numpy as np
import polars as pl

from rulekit.base.atomic import discard, temporary_file
from rulekit.base.errors import RulekitError
from rulekit.tables.delimited import decoded, encoding_of
from rulekit.tables.grid import Grid

# The type of a column of JSON values that no plain type holds unchanged, as their JSON text.
JSON_TEXT = pl.Struct({"json": pl.String})

MOST_LEVELS = 100  # far beyond real data, and well within the parsers' stacks
MOST_SPARSE_KEYS = 1000  # more are read only if the rows fill them
_CHUNK = 1 << 16  # characters; Polars takes time by the square of the distinct keys in one
_TEXT = r'"(?:[^"\\]|\\.)*+"'
_BEYOND_POLARS = re.compile(rf"{_TEXT}|(NaN|-?Infinity|(?<![\w.+-])-?\d{{39,}}(?![\d.eE]))")
_SPACE, _COMMA = re.compile(r"\s*"), re.compile(r"\s*[,:]?\s*")
_DECODER = json.JSONDecoder(parse_int=float)  # `int` refuses thousands of digits
_PYTHON_TYPES = {str: pl.String, bool: pl.Boolean, float: pl.Float64, type(None): pl.Null}
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"{[")], _STEPS[list(b"}]")] = 1, -1


class JsonRows:
    """The records, one a line, in a temporary file that lives as long as this does."""

    def __init__(self, file: IO[bytes], grid: Grid, is_array: bool) -> None:
        self._label, self._file = grid.label, temporary_file()
        weakref.finalize(self, discard, self._file)
        self._types: defaultdict[str, set[Any]] = defaultdict(set)
        self._n_rows = 0
        with decoded(file, encoding_of(file, grid), grid.label) as text:
            lines = iter(self._records(text.read(), 1)) if is_array else text
            first = 1
            for chunk in _chunks(lines):
                self._add(chunk, first)
                first += len(chunk)
        if not self._types:
            raise RulekitError(f"{self._label} is empty. Give a JSON object for each row.")
        self._file.flush()
        self.schema = {name: _common_type(types) for name, types in self._types.items()}

    def scan(self) -> pl.LazyFrame:
        """Nested values are not read: no model can use them."""
        self._file.seek(0)
        nested = {name: pl.lit(None, JSON_TEXT) for name, dtype in self.schema.items() if dtype == JSON_TEXT}
        rows = pl.scan_ndjson(self._file, schema=self.schema | dict.fromkeys(nested, pl.String))
        return rows.with_columns(**nested)

    def copies(self, names: Sequence[str]) -> pl.LazyFrame:
        """The columns as written. In a float, 19.90 would lose its zero and a long number its digits."""
        changed = [name for name in names if not self._is_exact(name)]
        rows = self.scan().select(pl.selectors.by_name(set(names) - set(changed)))
        if not changed:
            return rows
        with temporary_file() as texts:
            self._file.seek(0)
            for line in self._file:
                written = dict(_members(line.decode()))
                found = {
                    name: {"json": text} for name in changed if (text := written.get(name, "null")) != "null"
                }
                texts.write(json.dumps(found).encode() + b"\n")
            texts.seek(0)
            exact = pl.scan_ndjson(texts, schema=dict.fromkeys(changed, JSON_TEXT))
        return pl.concat([rows, exact], how="horizontal") if len(changed) < len(names) else exact

    def _is_exact(self, name: str) -> bool:
        dtype = self.schema[name]
        if dtype != pl.String:
            return dtype not in (pl.Float64, JSON_TEXT)
        keys = (re.escape(json.dumps(name, ensure_ascii=escaped).encode()) for escaped in (True, False))
        not_text = re.compile(rb'(?:%s)\s*:\s*[^\s"n]' % b"|".join(set(keys)))
        self._file.seek(0)
        return not any(map(not_text.search, iter(lambda: b"".join(self._file.readlines(_CHUNK)), b"")))

    def _add(self, lines: list[str], first: int) -> None:
        records = [record for line in lines if (record := line.strip())]
        try:
            content = self._learn_types(records)
        except (pl.exceptions.PolarsError, ValueError):
            # Python's parser is slower, but takes NaN and mixed types, and can name the line at fault.
            records = [
                _BEYOND_POLARS.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], record)
                for number, line in enumerate(lines, first)
                for record in self._records(line.rstrip(), number)
            ]
            content = self._learn_mixed_types(records)
        self._file.write(content)
        self._n_rows += len(records)
        if len(self._types) > MOST_SPARSE_KEYS and len(self._types) * self._n_rows > self._file.tell():
            raise RulekitError(
                f"{self._label} has more than {MOST_SPARSE_KEYS:,} different keys, most of them absent from "
                "most rows. Put such keys inside one nested object, and exclude that."
            )

    def _learn_types(self, records: list[str]) -> bytes:
        content = _joined(records)
        if records:
            schema = pl.scan_ndjson(
                self._flat(content, len(records)), infer_schema_length=None
            ).collect_schema()
            for name, dtype in schema.items():
                self._types[name].add(JSON_TEXT if dtype.is_nested() else dtype)
        return content

    def _learn_mixed_types(self, records: list[str]) -> bytes:
        with suppress(pl.exceptions.PolarsError):
            return self._learn_types(records)
        for record in records:
            for name, value in json.loads(record).items():
                kind = pl.Int128 if type(value) is int else _PYTHON_TYPES.get(type(value), JSON_TEXT)
                self._types[name].add(kind)
        return _joined(records)

    def _flat(self, content: bytes, n_rows: int) -> bytes:
        """With `[]` for each nested value. A ValueError if a line is not one whole value."""
        if content.count(b"{") == n_rows and b"[" not in content:
            return content
        data = np.frombuffer(content.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
        quoted = np.logical_xor.accumulate(data == ord('"'))
        steps = _STEPS.take(data) * ~quoted
        depths, ends = steps.cumsum(dtype=np.int32), data == ord("\n")
        if depths[ends].any() or quoted[ends].any():
            raise ValueError
        if depths.max() > MOST_LEVELS:
            raise self._too_deep()
        flat = np.frombuffer(content, np.uint8).copy()
        opening, closing = (steps == 1) & (depths == 2), (steps == -1) & (depths == 1)
        flat[opening], flat[closing] = ord("["), ord("]")
        return bytes(flat[(depths < 2) | opening])

    def _records(self, text: str, line: int) -> list[str]:
        """The text of the object, or of each object in the array, that starts on this line."""
        try:
            found = _DECODER.decode(text) if text.strip() else []
        except json.JSONDecodeError as error:
            raise RulekitError(
                f"Line {line + error.lineno - 1:,} of {self._label} is not JSON: {error.msg}."
            ) from None
        except RecursionError:
            raise self._too_deep() from None
        if not all(isinstance(record, dict) for record in (found if isinstance(found, list) else [found])):
            raise RulekitError(f"Line {line:,} of {self._label} is not a JSON object. Give one for each row.")
        records = (_parts(text) if found else []) if isinstance(found, list) else [text]
        return [record.replace("\n", " ").replace("\r", " ") for record in records]

    def _too_deep(self) -> RulekitError:
        return RulekitError(
            f"{self._label} has a value nested more than {MOST_LEVELS} levels deep. Flatten or remove it."
        )


def _chunks(lines: Iterable[str]) -> Iterator[list[str]]:
    chunk, size = [], 0
    for line in lines:
        chunk.append(line)
        size += len(line)
        if size >= _CHUNK:
            yield chunk
            chunk, size = [], 0
    yield chunk


def _joined(records: list[str]) -> bytes:
    return "\n".join([*records, ""]).encode()


def _common_type(types: set[Any]) -> Any:
    types = types - {pl.Null} or {pl.Null}
    if len(types) == 1 or JSON_TEXT in types:
        return JSON_TEXT if JSON_TEXT in types else types.pop()
    if all(dtype.is_numeric() for dtype in types):
        return pl.Float64 if pl.Float64 in types else pl.Int128
    return pl.String


def _parts(text: str) -> Iterator[str]:
    """The text of each item of a valid array, or of each key and value of a valid object, in turn."""
    position = _after(_SPACE, text, _after(_SPACE, text, 0) + 1)
    while text[position] not in "]}":
        _, end = _DECODER.raw_decode(text, position)
        yield text[position:end]
        position = _after(_COMMA, text, end)


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _members(record: str) -> Iterator[tuple[str, str]]:
    parts = _parts(record)
    return ((json.loads(key), value) for key, value in zip(parts, parts, strict=True))
