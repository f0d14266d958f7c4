"""Work out a workbook or a formula in LibreOffice, on rows that are put into its XML."""

import csv
import io
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote
from xml.sax.saxutils import escape

from rulekit import CannotRun, RulekitError
from rulekit.compiler import Trial

from . import layout
from .cells import DAY_ZERO, MILLISECONDS_A_DAY, column_letters, serial
from .layout import FIRST_ROW, HEADER_ROW

_HEADINGS = {
    "label": layout.PREDICTION,
    "probability": layout.PROBABILITY,
    "rule_id": layout.ID,
    "score": layout.POINTS,
    "reason": layout.REASON,
    "reasons": f"{layout.REASON} ",
}
_ROW = re.compile(r'<row r="(\d+)"[^>]*?(?:/>|>(.*?)</row>)', re.DOTALL)
_FORMULA = re.compile(r'<c r="([A-Z]+)\d+"[^>]*><f\b([^>]*?)(?:/>|>(.*?)</f>)', re.DOTALL)
_ROWS_A_RUN = 50_000  # bounds LibreOffice's memory
_SECONDS = 1_800  # after which it is taken to hang


class Job(NamedTuple):
    workbook: bytes
    sheet: int  # the one to read, from 1


def run_workbook(trial: Trial) -> list[Any]:
    """The rows are pasted with their columns reversed, and a row's number, as another table's might be."""
    from python_calamine import CalamineError, CalamineWorkbook

    workbook: Any = trial.code
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
        headings = book.get_sheet_by_name(layout.SCORE, load_merged_cells=False).to_python(
            False, nrows=FIRST_ROW
        )[HEADER_ROW]
        first = headings.index(layout.CHECK) + 1
    except (CalamineError, IndexError, ValueError) as error:
        raise RulekitError("This is not a workbook that rulekit exported. Export it again.") from error
    wanted = _HEADINGS[trial.options.output]
    answers = [at for at, heading in enumerate(headings[:first]) if str(heading).startswith(wanted)]
    if not answers:
        raise RulekitError(f"The workbook has no column {wanted.strip()}. Export it again.")
    names, number = trial.rows.columns[::-1], book.sheet_names.index(layout.SCORE) + 1
    beyond = first + len(names) + layout.PASTE_COLUMNS
    rows = [[*reversed(row.values()), at] for at, row in enumerate(trial.rows.to_dicts())]
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        sheet = archive.read(f"xl/worksheets/sheet{number}.xml").decode()
    found = {int(row[1]) - 1: row[2] or "" for row in _ROW.finditer(sheet)}
    prepared = [cells for at, row in found.items() if at >= FIRST_ROW and (cells := _FORMULA.findall(row))]

    def lines(part: Sequence[Sequence[Any]]) -> Iterator[str]:
        for at in range(FIRST_ROW):
            cells = _formulas(_FORMULA.findall(found.get(at, "")), at)
            yield _row(at, cells + (_values(names, at, first) if at == HEADER_ROW else ""))
        for at, row in enumerate(part, FIRST_ROW):
            cells = _filled(prepared, at, len(part)) + _values(row, at, first)
            yield _row(at, cells + _reader([f"{column_letters(one)}{at + 1}" for one in answers], at, beyond))

    parts = (rows[start : start + _ROWS_A_RUN] for start in range(0, len(rows), _ROWS_A_RUN))
    sheets = calculate([_with_rows(workbook, number, "".join(lines(part))) for part in parts])
    return [_answer(result, trial) for results in sheets for result in results[FIRST_ROW:]]


def run_formula(trial: Trial, cells: Mapping[str, str]) -> list[Any]:
    import xlsxwriter
    from xlsxwriter.utility import xl_cell_to_rowcol

    places = [xl_cell_to_rowcol(cells[name]) for name in trial.rows.columns]
    if len({row for row, _ in places}) > 1:
        raise CannotRun("A formula is verified by filling it down, so its `cells` must be in one row.")
    top, width = places[0][0] if places else 0, max((column for _, column in places), default=0) + 1
    formula = [(column_letters(width), "", escape(trial.code.strip().removeprefix("=")))]
    lines = []
    for at, row in enumerate(trial.rows.to_dicts(), top):
        by_column = dict(zip((column for _, column in places), row.values(), strict=True))
        content = _values([by_column.get(column) for column in range(width)], at, 0)
        content += _filled([formula], at, trial.rows.height, top)
        lines.append(_row(at, content + _reader([f"{formula[0][0]}{at + 1}"], at, width + 1)))
    empty = io.BytesIO()
    with xlsxwriter.Workbook(empty, {"in_memory": True}) as book:
        book.set_properties({"created": layout.CREATED})
    (results,) = calculate([_with_rows(empty.getvalue(), 1, "".join(lines))])
    return [_answer(result, trial) for result in results[top:]]


def _row(at: int, cells: str) -> str:
    return f'<row r="{at + 1}">{cells}</row>'


def _formulas(cells: Sequence[tuple[str, str, str]], at: int) -> str:
    return "".join(f'<c r="{letters}{at + 1}"><f{how}>{text}</f></c>' for letters, how, text in cells)


def _filled(
    prepared: Sequence[Sequence[tuple[str, str, str]]], at: int, n_rows: int, top: int = FIRST_ROW
) -> str:
    """A row's own formulas or, past the last that has any, those filled down as shared formulas."""
    last = top + len(prepared) - 1
    if at < last:
        return _formulas(prepared[at - top], at)
    cells = []
    for number, (letters, how, text) in enumerate(prepared[-1], 1_000_000):  # above any id that is in use
        if "shared" not in how:
            span = f' ref="{letters}{at + 1}:{letters}{top + n_rows}"' if at == last else ""
            how = f' t="shared"{span} si="{number}"'
        cells.append((letters, how, text if at == last else ""))
    return _formulas(cells, at)


def _values(values: Sequence[Any], at: int, first: int) -> str:
    cells = []
    for place, value in enumerate(values, first):
        start = f'<c r="{column_letters(place)}{at + 1}"'
        if isinstance(value, str):
            text = re.sub(
                r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)", lambda c: f"_x{ord(c[0]):04X}_", value
            )
            cells.append(f'{start} t="inlineStr"><is><t xml:space="preserve">{escape(text)}</t></is></c>')
        elif isinstance(value, bool):
            cells.append(f'{start} t="b"><v>{int(value)}</v></c>')
        elif value is not None:
            cells.append(f"{start}><v>{serial(value) if isinstance(value, date) else float(value)!r}</v></c>")
    return "".join(cells)


def _reader(cells: Sequence[str], at: int, place: int) -> str:
    """A cell that spells out the answers. LibreOffice saves 15 digits, so a number comes as two to add."""
    parts = []
    for cell in cells:
        head = f'TEXT({cell}*1,"0.00000000E+000")'
        rest = f'TEXT(_xlfn.ORG.LIBREOFFICE.RAWSUBTRACT({cell},VALUE({head})),"0.000000000000E+000")'
        text = f'IF({cell}="","",_xlfn.ENCODEURL({cell}))'
        parts.append(f'IF(ISTEXT({cell}),"t"&{text},"n"&{head}&"/"&{rest})')
    return _formulas([(column_letters(place), "", escape('&" "&'.join(parts)))], at)


def _answer(result: str, trial: Trial) -> Any:
    values: list[Any] = []
    for part in result.split(" "):
        if part.startswith("n"):
            head, rest = part[1:].split("/")
            values.append(float(head) + float(rest))
        else:
            values.append(unquote(part[1:]) if part.startswith("t") else part)  # else an error, such as #N/A
    if trial.options.output == "reasons":
        return [text for text in values if text]
    value, kind = values[0], trial.model.target.kind
    if trial.options.output == "label" and kind in ("date", "datetime") and isinstance(value, float):
        moment = DAY_ZERO + timedelta(milliseconds=round(value * MILLISECONDS_A_DAY))
        return moment.date() if kind == "date" else moment
    return value


def _with_rows(workbook: bytes, number: int, rows: str) -> Job:
    """The workbook, with `rows` in place of those of the sheet with this number."""
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(changed, "w") as new:
        for member in old.infolist():
            content = old.read(member)
            if member.filename == f"xl/worksheets/sheet{number}.xml":
                start = content[: content.index(b">", content.index(b"<worksheet")) + 1]
                content = start + f"<sheetData>{rows}</sheetData></worksheet>".encode()
            new.writestr(member, content, zipfile.ZIP_STORED)
    return Job(changed.getvalue(), number)


def calculate(jobs: Sequence[Job]) -> list[list[str]]:
    """For each job, the last cell of each row. All must ask for the same sheet."""
    if (office := shutil.which("soffice") or shutil.which("libreoffice")) is None:
        raise CannotRun("Running this needs LibreOffice Calc. Install it, with `soffice` on the PATH.")
    with tempfile.TemporaryDirectory() as name:
        files = [Path(name, f"{at}.xlsx") for at in range(len(jobs))]
        for file, job in zip(files, jobs, strict=True):
            file.write_bytes(job.workbook)
        # Commas, double quotes, UTF-8, and one sheet. A profile of its own leaves an open window alone.
        as_csv = f"csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,false,false,false,{jobs[0].sheet}"
        profile = f"-env:UserInstallation={Path(name, 'profile').as_uri()}"
        done = subprocess.run(
            [office, profile, "--headless", "--convert-to", as_csv, "--outdir", name, *files],
            capture_output=True,
            text=True,
            env=os.environ | {"LC_ALL": "C.UTF-8"},  # so that TEXT writes a decimal point
            timeout=_SECONDS,
        )
        results = []
        for file in files:
            if (result := next(Path(name).glob(f"{file.stem}-*.csv"), None)) is None:
                raise RulekitError(f"LibreOffice could not work out the workbook: {done.stderr.strip()}")
            with result.open(encoding="utf-8", newline="") as lines:
                results.append([row[-1] if row else "" for row in csv.reader(lines)])
        return results
