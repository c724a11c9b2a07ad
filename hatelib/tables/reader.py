"""The one reader of users' tables: CSV, TSV, JSON Lines, Parquet and xlsx."""

import functools
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hatelib.errors import HatelibError
from hatelib.tables import delimited, json_records, values
from hatelib.tables.columns import Columns, simplify

MAX_BYTES = 500_000_000
MAX_ROWS = 2_000_000
FRAME = "The table"  # What messages call a DataFrame, which has no file name.
_TITLE_LINES = 30
_MISSING = ("na", "n/a", "#n/a", "nan", "null", "<na>")
Rows = Iterable[tuple[int, Sequence[str]]]


@dataclass
class Table:
    """A column of stripped strings for each role, indexed by row number, and notes on reading it.

    An empty cell is "". Words such as None, NA and null are ordinary text, except among numbers.
    `columns` has the file's own name for each role.
    """

    name: str
    rows: pd.DataFrame
    notes: list[str]
    columns: dict[str, str]

    def roles(self, role: str) -> list[str]:
        """The columns of `rows` that fill a role, of which some may have several."""
        return [each for each in self.rows if re.fullmatch(rf"{role}( \d+)?", each)]

    def drop(self, unwanted: pd.Series, why: str) -> None:
        """Leave out the rows where `unwanted` is true, and note how many, and `why`."""
        _note(self.notes, list(self.rows.index[unwanted]), f"Left out {{}} {why}")
        self.rows = self.rows[~unwanted]

    def drop_empty(self, *roles: str) -> None:
        """Leave out the rows with nothing in one of these columns."""
        for role in roles:
            self.drop(self.rows[role] == "", f"with no {role}")
            if self.rows.empty:
                raise HatelibError(f"No row of {self.name} has a {role}. Fill in that column.")


def _note(notes: list[str], numbers: Sequence[int], message: str) -> None:
    if numbers:
        count = f"{len(numbers):,} rows" if len(numbers) > 1 else "1 row"
        notes.append(f"{message.replace('{}', count, 1)} (the first is row {numbers[0]}).")


def _cell(value: Any) -> str:
    """A typed cell as a person would have typed it."""
    if isinstance(value, str):
        if not value.isascii():  # Half of an emoji, left by a cut, cannot be written out again.
            value = value.encode(errors="replace").decode()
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
    size = 0
    for number, fields in rows:
        # Parquet and xlsx store a repeated text once, so a small file can hold any amount.
        if (size := size + len(joined := "".join(fields))) > MAX_BYTES:
            raise _too_large(name)
        if not joined.strip():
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
    for role in frame.columns.drop("text", errors="ignore"):
        frame[role] = _without_markers(frame[role])
    return Table(name, frame, notes, {role: header[at] for role, at in places.items()})


def _without_markers(cells: pd.Series) -> pd.Series:
    """Among numbers or truth values, R's NA and its like are empty cells."""
    if not (marked := cells.str.lower().isin(_MISSING)).any():
        return cells
    rest = cells[~marked & cells.ne("")].drop_duplicates()
    plain = values.numbers(rest).notna() | rest.str.casefold().isin(["true", "false"])
    return cells.mask(marked, "") if len(rest) and plain.all() else cells


def _note_titles(notes: list[str], above: Iterable[str]) -> None:
    _note(
        notes,
        [at + 1 for at, line in enumerate(above) if line.strip()],
        "Skipped {} above the header",
    )


def _read_delimited(name: str, lines: list[str], columns: Columns, notes: list[str]) -> Table:
    lines = [line.replace("\r", delimited.RETURN) for line in lines]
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
    if start > at and delimited.has_row_names(lines, at, delimiter):
        header = ["", *header]
    places = columns.locate(header, name)
    _note_titles(notes, lines[:at])
    if any(delimited.RETURN in line for line in lines):
        lines[start:] = delimited.part_rows(lines[start:], delimiter, len(header))
    anchors = [places[role] for role in ("label", "group", "prediction") if role in places]
    splitter = delimited.Splitter(
        name,
        lines,
        delimiter,
        len(header),
        anchors[0] if anchors else min(places.values()),
        places.get("text"),
        max(places.values()) + 1,
        set(columns.labels),
    )
    table = _collect(name, header, splitter.rows(start), columns, notes)
    _note(notes, splitter.repaired, "Read {} literally, for stray quotes or delimiters in the text")
    _note(notes, splitter.footers, "Left out {} cut short at the end of the file")
    return table


def _read_json(name: str, lines: list[str], columns: Columns, notes: list[str]) -> Table:
    records = functools.partial(json_records.records, name, lines, columns)
    # Two passes, so that a million parsed records are never in memory at once.
    keys = {key: None for _, record in records() for key in record}
    header = list(dict.fromkeys(key.strip().casefold() for key in keys))

    dotted = [
        each
        for each in dict.fromkeys(values.listed(",".join(columns.names.values())))
        if "." in each and simplify(each) not in map(simplify, header)
        if any(json_records.nested(record, each) is not None for _, record in records())
    ]

    def cells(record: dict[str, Any]) -> list[str]:
        folded = {key.strip().casefold(): value for key, value in record.items()}
        inner = (json_records.nested(record, each) for each in dotted)
        return list(map(_cell, (*map(folded.get, header), *inner)))

    rows = ((number, cells(record)) for number, record in records())
    return _collect(name, header + dotted, rows, columns, notes)


def _check_inflated(path: Path, wanted: list[str]) -> None:
    """Add up the columns' sizes, with each repeated text counted and not spelt out."""
    import pyarrow as pa
    from pyarrow import compute, parquet

    file = parquet.ParquetFile(path, read_dictionary=wanted)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    used = [each for each in chunks if each.path_in_schema.split(".")[0] in wanted]
    if sum(each.total_uncompressed_size for each in used) > MAX_BYTES:
        raise _too_large(path.name)
    size = 0
    for batch in file.iter_batches(1024, columns=wanted):
        for column in batch.columns:
            if pa.types.is_dictionary(column.type):
                lengths = compute.binary_length(column.dictionary).take(column.indices)
                size += compute.sum(lengths, min_count=0).as_py()
            else:
                size += column.nbytes
        if size > MAX_BYTES:
            raise _too_large(path.name)


def _read_parquet(path: Path, columns: Columns) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(path)
        if file.metadata.num_rows > MAX_ROWS:
            raise _too_large(path.name)
        names = file.schema_arrow.names
        wanted = [names[at] for at in sorted(set(columns.locate(names, path.name).values()))]
        _check_inflated(path, sorted({*wanted, *columns.candidates(names)}))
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
            yield list(map(text_of, row))

    @functools.lru_cache(maxsize=1024, typed=True)  # A repeated text stays one string.
    def text_of(cell: Any) -> str:
        return _cell(unescape(cell) if isinstance(cell, str) else cell)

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
        most = max(len(columns.needed) - len(columns.may_lack), *(each[0] for each in headers))
        complete = [sheet.title for found, sheet, _, _ in headers if found == most]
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


def read_table(source: str | Path | pd.DataFrame, columns: Columns, encoding: str = "") -> Table:
    """Read the wanted columns of a table. A file's format is told from its contents."""
    if isinstance(source, pd.DataFrame):
        header = [str(name) for name in source.columns]
        wanted = sorted(set(columns.locate(header, FRAME).values()))
        cells = source.iloc[:, wanted].itertuples(index=False)
        rows = enumerate(([_cell(cell) for cell in row] for row in cells), 1)
        return _collect(FRAME, [header[at] for at in wanted], rows, columns, [])
    path = Path(source).expanduser()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path.name)
        raw = path.read_bytes()
    except OSError as error:
        raise HatelibError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if raw.startswith((b"PAR1", b"PK\x03\x04")):
        table = (_read_parquet if raw.startswith(b"PAR1") else _read_workbook)(path, columns)
        if encoding:
            table.notes.append(f"{path.name} is not a text file, so it needs no encoding.")
        return table
    if raw.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise HatelibError(
            f"{path.name} is an old Excel file or is compressed. Save it as xlsx or plain CSV."
        )
    notes: list[str] = []
    lines = delimited.decode(raw, path.name, encoding, notes)
    del raw
    opening = "".join(itertools.islice((line.strip() for line in lines if line.strip()), 3))
    if not opening:
        raise HatelibError(f"{path.name} is empty. Check that it was saved or copied in full.")
    read = _read_json if re.match(r'\[?\s*\{\s*"', opening) else _read_delimited
    return read(path.name, lines, columns, notes)
