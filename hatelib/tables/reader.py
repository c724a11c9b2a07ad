"""The one reader of users' tables: CSV, TSV, JSON Lines, Parquet and xlsx."""

import itertools
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hatelib.errors import HatelibError
from hatelib.tables import delimited
from hatelib.tables.columns import Columns

MAX_BYTES = 500_000_000
MAX_ROWS = 2_000_000
_TITLE_LINES = 30
Rows = Iterable[tuple[int, Sequence[str]]]


@dataclass
class Table:
    """A column of stripped strings for each role, indexed by row number, and notes on reading it.

    An empty cell is "". Words such as None, NA and null are ordinary text.
    """

    name: str
    rows: pd.DataFrame
    notes: list[str]

    def drop_empty(self, *roles: str) -> None:
        """Leave out the rows with nothing in one of these columns, and note how many."""
        for role in roles:
            empty = self.rows[role] == ""
            _note(self.notes, list(self.rows.index[empty]), f"Left out {{}} with no {role}")
            self.rows = self.rows[~empty]
            if self.rows.empty:
                raise HatelibError(f"No row of {self.name} has a {role}. Fill in that column.")


def _note(notes: list[str], numbers: Sequence[int], message: str) -> None:
    if numbers:
        count = f"{len(numbers):,} row{'s' * (len(numbers) > 1)}"
        notes.append(f"{message.format(count)} (the first is row {numbers[0]}).")


def _cell(value: Any) -> str:
    """A typed cell as a person would have typed it."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\r", "\n")
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _too_large(name: str) -> HatelibError:
    return HatelibError(
        f"{name} is too large: the limits are {MAX_BYTES // 10**6} MB, uncompressed, and "
        f"{MAX_ROWS:,} rows. Use a sample of its rows, or drop the columns that are not needed."
    )


def _collect(
    name: str, header: Sequence[str], rows: Rows, columns: Columns, notes: list[str]
) -> Table:
    places = columns.locate(header, name)
    kept: list[list[str]] = [[] for _ in places]
    numbers, blank, repeated, heading = [], [], [], list(header)
    for number, fields in rows:
        if not "".join(fields).strip():
            blank.append(number)
        elif fields == heading:
            repeated.append(number)
        else:
            numbers.append(number)
            for column, at in zip(kept, places.values(), strict=True):
                column.append(fields[at].strip())
            if len(numbers) > MAX_ROWS:
                raise _too_large(name)
    if not numbers:
        raise HatelibError(f"{name} has a header and no rows. Add some.")
    _note(notes, blank, "Skipped {} with nothing in any column")
    _note(notes, repeated, "Skipped {} repeating the header")
    frame = pd.DataFrame(dict(zip(places, kept, strict=True)), index=numbers, dtype="str")
    return Table(name, frame, notes)


def _note_titles(notes: list[str], above: Iterable[str]) -> None:
    _note(
        notes,
        [at + 1 for at, line in enumerate(above) if line.strip()],
        "Skipped {} above the header",
    )


def _read_delimited(name: str, lines: list[str], columns: Columns, notes: list[str]) -> Table:
    readings = list(delimited.candidates(lines, _TITLE_LINES))
    at, delimiter, header = max(
        readings, key=lambda each: (columns.found_in(each[2]), -each[0], len(each[2]))
    )
    start = at + 1
    if columns.headerless and columns.found_in(header) < len(columns.needed):
        for line, mark, fields in readings:
            if roles := columns.headerless(fields) or columns.headerless(lines[line].split(mark)):
                at, start, delimiter, header = line, line, mark, roles
                break
    places = columns.locate(header, name)
    _note_titles(notes, lines[:at])
    splitter = delimited.Splitter(
        name,
        lines,
        delimiter,
        len(header),
        places["label"],
        places.get("text"),
        max(places.values()) + 1,
        set(columns.labels),
    )
    table = _collect(name, header, splitter.rows(start), columns, notes)
    _note(notes, splitter.repaired, "Read {} literally, for stray quotes or delimiters in the text")
    _note(notes, splitter.footers, "Left out {} cut short at the end of the file")
    return table


def _read_json(name: str, lines: list[str], columns: Columns, notes: list[str]) -> Table:
    def parse(text: str, number: int) -> Any:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            raise HatelibError(
                f"Line {number + error.lineno - 1} of {name} is not valid JSON ({error.msg}). "
                "Each line must be one object."
            ) from None

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        parsed: Iterable[tuple[int, Any]]
        if next(line for line in lines if line.strip()).lstrip().startswith("["):
            parsed = enumerate(parse("\n".join(lines), 1), 1)
        else:
            parsed = (
                (n, parse(line, n) if line.strip() else {}) for n, line in enumerate(lines, 1)
            )
        for number, record in parsed:
            if not isinstance(record, dict):
                raise HatelibError(f"Record {number} of {name} is not a JSON object. Make it one.")
            yield number, record

    # Two passes, so that a million parsed records are never in memory at once.
    keys = {key: None for _, record in records() for key in record}
    header = list(dict.fromkeys(key.strip().casefold() for key in keys))

    def cells(record: dict[str, Any]) -> list[str]:
        folded = {key.strip().casefold(): value for key, value in record.items()}
        return [_cell(folded.get(key)) for key in header]

    return _collect(name, header, ((n, cells(record)) for n, record in records()), columns, notes)


def _read_parquet(path: Path, columns: Columns) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(path)
        if file.metadata.num_rows > MAX_ROWS:
            raise _too_large(path.name)
        names = file.schema_arrow.names
        wanted = [names[at] for at in sorted(set(columns.locate(names, path.name).values()))]
        records = (
            record for batch in file.iter_batches(columns=wanted) for record in batch.to_pylist()
        )
        rows = ([_cell(record[name]) for name in wanted] for record in records)
        return _collect(path.name, wanted, enumerate(rows, 1), columns, [])
    except pa.ArrowException as error:
        raise HatelibError(
            f"{path.name} is a damaged Parquet file ({error}). Save it again."
        ) from None


def _read_workbook(path: Path, columns: Columns) -> Table:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # Some programs record the wrong size.
        for row in sheet.iter_rows(values_only=True):
            yield [_cell(unescape(cell) if isinstance(cell, str) else cell) for cell in row]

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles, which do not matter here.
        try:
            if sum(each.file_size for each in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise _too_large(path.name)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except (zipfile.BadZipFile, KeyError, OSError):
            raise HatelibError(
                f"{path.name} is a zip archive and not a readable xlsx workbook. "
                "Unpack it, or save the table again as xlsx or CSV."
            ) from None
        headers = []
        for sheet in book.worksheets:
            top = list(itertools.islice(rows(sheet), _TITLE_LINES)) or [[]]
            at = max(range(len(top)), key=lambda n: (columns.found_in(top[n]), any(top[n]), -n))
            headers.append((columns.found_in(top[at]), sheet, top, at))
        complete = [sheet.title for found, sheet, _, _ in headers if found == len(columns.needed)]
        if len(complete) > 1:
            raise HatelibError(
                f"{path.name} has a table on each of the sheets {', '.join(complete)}. "
                "Save the one that you want as a file of its own."
            )
        _, sheet, top, at = max(headers, key=lambda each: each[0])
        header, start, notes = top[at], at + 1, list[str]()
        if not complete and columns.headerless and (roles := columns.headerless(header)):
            header, start = roles, at
        _note_titles(notes, map("".join, top[:at]))
        body = itertools.islice(enumerate(rows(sheet), 1), start, None)
        padded = ((number, row + [""] * (len(header) - len(row))) for number, row in body)
        return _collect(path.name, header, padded, columns, notes)


def read_table(source: str | Path | pd.DataFrame, columns: Columns) -> Table:
    """Read the wanted columns of a table. A file's format is told from its contents."""
    if isinstance(source, pd.DataFrame):
        header = [str(name) for name in source.columns]
        wanted = sorted(set(columns.locate(header, "The table").values()))
        cells = source.iloc[:, wanted].itertuples(index=False)
        rows = enumerate(([_cell(cell) for cell in row] for row in cells), 1)
        return _collect("The table", [header[at] for at in wanted], rows, columns, [])
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path.name)
        raw = path.read_bytes()
    except OSError as error:
        raise HatelibError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if raw.startswith(b"PAR1"):
        return _read_parquet(path, columns)
    if raw.startswith(b"PK\x03\x04"):
        return _read_workbook(path, columns)
    if raw.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise HatelibError(
            f"{path.name} is an old Excel file or is compressed. Save it as xlsx or plain CSV."
        )
    notes: list[str] = []
    lines = delimited.decode(raw, path.name, notes)
    del raw
    opening = "".join(itertools.islice((line.strip() for line in lines if line.strip()), 3))
    if not opening:
        raise HatelibError(f"{path.name} is empty. Check that it was saved or copied in full.")
    read = _read_json if re.match(r'\[?\s*\{\s*"', opening) else _read_delimited
    return read(path.name, lines, columns, notes)
