"""CSV and its relatives: finding the header, and checking what pandas makes of the rest."""

import csv
import io
import itertools
import re

import pandas as pd

from hatelib.errors import HatelibError
from hatelib.tables import limits, values
from hatelib.tables.columns import TITLE_ROWS, Columns

_DELIMITERS = ",\t;|"
# Stands for a carriage return inside a text, where pandas would end the row. It cannot be mistaken
# for anything, because the reader refuses a file that has one.
_RETURN = "\0"


def _header(text: str, columns: Columns) -> tuple[re.Match[str], str, list[str], bool]:
    """The table's first line, its delimiter, the columns' names, and whether it holds them."""
    readings = [
        (line, mark, next(csv.reader([line[0][:100_000]], delimiter=mark, skipinitialspace=True)))
        for line in itertools.islice(re.finditer(r"(?m)^.*\S.*", text), TITLE_ROWS)
        # R writes spaces between quoted names.
        for mark in (_DELIMITERS + " " if '" "' in line[0] else _DELIMITERS)
    ]
    best = max(readings, key=lambda e: (columns.found_in(e[2]), -e[0].start(), len(e[2])))
    if columns.headerless and columns.found_in(best[2]) < len(columns.needed):
        for line, mark, fields in readings:
            if roles := columns.headerless(fields) or columns.headerless(line[0].split(mark)):
                return line, mark, roles, False
    return *best, True


def _misshapen(name: str, where: str, mark: str) -> HatelibError:
    return HatelibError(
        f"{where} of {name} does not fit the table's columns. Put double quotes around any field "
        f"that holds a line break, a quote or {mark!r}, and double the quotes in it. Or delete "
        "the line."
    )


def _parse(name: str, text: str, start: int, mark: str, width: int, literal: bool) -> pd.DataFrame:
    """The cells from `start` on, by line number, with a spare column. One that a row lacks is NaN.

    If `literal`, a quote is an ordinary character.
    """
    source, above = io.StringIO(text[start:]), text.count("\n", 0, start)
    try:
        chunks = pd.read_csv(
            source,
            sep=mark,
            names=range(width + 1),
            index_col=False,
            engine="python",  # The others drop rows after a stray quote, and say nothing.
            quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            skip_blank_lines=False,
            dtype="str",
            na_filter=False,
            chunksize=50_000,
            nrows=limits.MAX_ROWS + 2,  # With the header, one too many.
        )
        cells = pd.concat(chunks)
    except (csv.Error, pd.errors.ParserError) as error:
        if too_long := re.search(r"in line (\d+)", str(error)):
            raise _misshapen(name, f"Row {above + int(too_long[1])}", mark) from None
        line = text.count("\n", 0, text.rfind('"', 0, start + source.tell())) + 1
        raise _misshapen(name, f"A quote in or above line {line}", mark) from None
    limits.check_size(name, rows=len(cells) - 1)
    lines = 1 + cells.apply(lambda column: column.fillna("").str.count("\n")).sum(axis=1)
    return cells.set_axis(above + 1 + lines.cumsum() - lines)


def _without_spare(name: str, cells: pd.DataFrame, mark: str, first_line: str) -> pd.DataFrame:
    """The spare column must be empty, unless R has begun each row with a name of its own."""
    body, spare = cells[1:].dropna(subset=1), cells.columns[-1]
    if not (longer := body[spare].fillna("").str.strip() != "").any():
        return cells.drop(columns=spare)
    # Otherwise a stray comma in every text would look the same.
    like_r = first_line.startswith('"') or (mark == "\t" and body[0].str.isdigit().all())
    if like_r and body[spare].notna().all() and body[0].is_unique:
        return cells.drop(columns=0).set_axis(range(spare), axis=1)
    raise _misshapen(name, f"Line {longer.idxmax()}", mark)


def _check_quotes(name: str, cells: pd.DataFrame, mark: str, known: set[str]) -> None:
    """Two stray quotes make one sound text of the rows between them, labels and all."""
    for _, column in cells.items():
        for line, cell in column[column.str.contains("\n", regex=False)].items():
            whole_rows = cell.count(mark) == cell.count("\n") * (cells.shape[1] - 1)
            parts = (values.tidy(part) for part in cell.replace("\n", mark).split(mark))
            if whole_rows and any(each in known or re.fullmatch(r"0\.\d+", each) for each in parts):
                raise _misshapen(name, f"A quote in line {line}", mark)


def read(name: str, text: str, columns: Columns, notes: list[str]) -> pd.DataFrame:
    """The rows under a text's header, by the rules of CSV or else with quotes as they stand."""
    if re.search(r'"\{""ImportId"":', text[:1_000_000]):
        raise HatelibError(
            f"{name} has two more rows of headings under its header, as Qualtrics writes them. "
            "Delete those two rows."
        )
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_BYTES))
    text = text.replace("\r", _RETURN)
    first, mark, header, is_header = _header(text, columns)
    places = columns.locate(header, name)
    needed = max(at for role, at in places.items() if role.split()[0] in columns.needed)

    def split(literal: bool) -> tuple[pd.DataFrame, pd.Index]:
        cells = _parse(name, text, first.start(), mark, len(header), literal)
        cells = _without_spare(name, cells, mark, first[0] if is_header else "")[int(is_header) :]
        labels = cells[places["label"]].dropna().unique()[:100] if "label" in places else ()
        _check_quotes(name, cells, mark, {*columns.labels, *map(values.tidy, labels)})
        whole = cells[needed].notna()
        short = cells.index[~whole & cells[0].fillna("").str.strip().ne("")]
        if len(short) and short[0] < cells.index[whole].max():
            raise _misshapen(name, f"Line {short[0]}", mark)
        return cells.drop(short), short

    try:
        cells, footers = split(literal=False)
    except HatelibError as by_the_rules:
        try:
            cells, footers = split(literal=True)
        except HatelibError:
            raise by_the_rules from None
        cells = cells.map(_unquote, na_action="ignore")
        notes.append("The file has stray quotes, so each line was read as one row.")
    above = text[: first.start()].split("\n")
    values.note_titles(notes, above)
    values.note_rows(notes, footers, "Left out {} cut short at the end of the file")
    if _RETURN in text:
        cells = cells.replace(_RETURN, "\n", regex=True)
    return cells.set_axis(header, axis=1)


def _unquote(cell: str) -> str:
    wrapped = re.fullmatch(r'"((?:[^"]|"")*)"', cell.strip())
    return wrapped[1].replace('""', '"') if wrapped else cell
