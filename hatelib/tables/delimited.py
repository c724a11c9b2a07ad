"""Splitting comma, tab and semicolon separated text into rows, stray quotes included.

A standard CSV reader takes a stray quote for the start of a long field and swallows the rows
that follow. Here each record is read by the standard rules if they give a sound row, and
literally if not.
"""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hatelib.errors import HatelibError

DELIMITERS = (",", "\t", ";", "|")
# One for each script. Among look-alikes such as Windows-1250, a short file is often misjudged.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251",
    "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030",
)  # fmt: skip
_MAX_FIELD = 1_000_000
# Stands for a carriage return inside a text while a line is split, since the csv module would end
# the row there. It cannot be mistaken for anything, because `decode` refuses a file that has one.
RETURN = "\0"


def decode(raw: bytes, name: str, encoding: str, notes: list[str]) -> list[str]:
    """The lines of a file, in an encoding that is detected unless it is given.

    A carriage return alone ends a line only if the first line ends in one, as on old Macs.
    """
    import chardet

    if not encoding:
        found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    remedy = "--encoding for an audit, or encoding in PARAMS"
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise HatelibError(
            f"{name} cannot be read as {encoding} ({error}). Save it as CSV in UTF-8, or name its "
            f"encoding ({remedy})."
        ) from None
    if not (encoding.lower().startswith("utf-8") or (text.isascii() and len(text) == len(raw))):
        notes.append(f"The file was read as {encoding}. If that is wrong, name another ({remedy}).")
    if "\0" in text:
        raise HatelibError(f"{name} is not a text file. Save it as CSV, Parquet or xlsx.")
    text = text.replace("\r\n", "\n")
    if re.match(r"[^\r\n]*\r", text):
        text = text.replace("\r", "\n")
    return text.removesuffix("\n").split("\n")


def part_rows(lines: Sequence[str], delimiter: str, width: int) -> Iterator[str]:
    """The lines, split again at any `RETURN` that has a whole row on each side of it."""
    for line in lines:
        parts = line.split(RETURN)
        whole = all(part.count(delimiter) >= width - 1 for part in parts if part)
        yield from parts if whole else [line]


def split_line(line: str, delimiter: str) -> list[str]:
    """The fields of one line, such as a header."""
    return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])


def has_row_names(lines: Sequence[str], at: int, delimiter: str) -> bool:
    """Whether each row begins with a name that the header at `at` has no cell for, as R writes."""
    header = split_line(lines[at], delimiter)
    following = [line for line in lines[at + 1 : at + 21] if line.strip()]
    try:
        rows = list(csv.reader((f"{line}\n" for line in following), delimiter=delimiter))
    except csv.Error:
        return False
    rows = rows[:-1] or rows  # The last may be cut off inside a text.
    names = {row[0] for row in rows}
    # Otherwise a stray comma in every text would look the same.
    quoted = all(line.startswith('"') for line in (lines[at], *following[:1]))
    marked = quoted or (delimiter == "\t" and all(map(str.isdigit, names)))
    longer = {len(row) for row in rows} == {len(header) + 1} and any(row[-1] for row in rows)
    return longer and marked and len(names) == len(rows)


@dataclass
class Splitter:
    """Splits the lines under a header of `width` columns.

    `anchor` is a column with few values, the label's, by which a sound row is recognised:
    its value is one of `known`, one that well-formed rows have, or a score such as 0.25.
    `text` is the column that may hold delimiters, and `needed` how many columns a row must reach.
    """

    name: str
    lines: Sequence[str]
    delimiter: str
    width: int
    anchor: int
    text: int | None
    needed: int
    known: set[str]
    repaired: list[int] = field(default_factory=list)
    footers: list[int] = field(default_factory=list)

    def rows(self, start: int) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and fields, from the line at index `start` on."""
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_FIELD))
        self._learn_labels(start)
        last = next(at for at in range(len(self.lines) - 1, -1, -1) if self.lines[at].strip())
        at = start
        while at < len(self.lines):
            fields, used = self._record(at)
            if len(fields) < self.needed and "".join(fields).strip():
                if at + used <= last:
                    raise self._misshapen(at, len(fields))
                self.footers.append(at + 1)
            else:
                if RETURN in "".join(fields):
                    fields = [each.replace(RETURN, "\n") for each in fields]
                yield at + 1, fields + [""] * (self.width - len(fields))
            at += used

    def _learn_labels(self, start: int) -> None:
        at = start
        while at < min(len(self.lines), start + 20_000):
            fields, used = self._standard(at)
            if len(fields) == self.width and (label := fields[self.anchor].strip()):
                self.known.add(label.casefold())
            at += max(used, 1)

    def _standard(self, at: int) -> tuple[list[str], int]:
        """A record by the rules of CSV and how many lines it took, or 0 lines if it breaks them."""
        if '"' not in self.lines[at]:
            return self.lines[at].split(self.delimiter), 1
        following = (self.lines[n] + "\n" for n in range(at, len(self.lines)))
        reader = csv.reader(following, delimiter=self.delimiter, strict=True, skipinitialspace=True)
        try:
            return next(reader), reader.line_num
        except csv.Error:
            return [], 0

    def _record(self, at: int) -> tuple[list[str], int]:
        fields, used = self._standard(at)
        fits = len(fields) == self.width or not "".join(fields[self.width :]).strip()
        if used == 1 and fits and (len(fields) >= self.needed or not self._literal(at)):
            return fields[: self.width], 1
        if used > 1 and fits and not (self._literal(at) and self._literal(at + used - 1)):
            return fields[: self.width], used
        plain = self.lines[at].split(self.delimiter)
        literal = self._literal(at) or (plain if len(plain) == self.width else None)
        if literal is None:
            raise self._misshapen(at, len(fields) or len(plain))
        self.repaired.append(at + 1)
        return [_unquote(each) for each in literal], 1

    def _literal(self, at: int) -> list[str] | None:
        """A line's fields with quotes as ordinary characters, if that makes a sound row."""
        fields = self.lines[at].split(self.delimiter)
        if (surplus := len(fields) - self.width) > 0 and self.text is not None:
            span = slice(self.text, self.text + surplus + 1)
            fields[span] = [self.delimiter.join(fields[span])]
        if len(fields) != self.width:
            return None
        anchor = _unquote(fields[self.anchor]).strip().casefold()
        return fields if anchor in self.known or re.fullmatch(r"0[.,]\d+", anchor) else None

    def _misshapen(self, at: int, found: int) -> HatelibError:
        return HatelibError(
            f"Line {at + 1} of {self.name} has {found} field(s), and the table has {self.width} "
            f"columns. Put double quotes around any field that holds a line break or "
            f"{self.delimiter!r}, or delete the line."
        )


def _unquote(text: str) -> str:
    bare = text.strip()
    wrapped = (
        len(bare) > 1 and bare[0] == bare[-1] == '"' and '"' not in bare[1:-1].replace('""', "")
    )
    return bare[1:-1].replace('""', '"') if wrapped else text


def candidates(lines: Sequence[str], most: int) -> Iterator[tuple[int, str, list[str]]]:
    """Each way to read one of the first non-blank lines: its index, a delimiter and its fields."""
    filled = (at for at, line in enumerate(lines) if line.strip())
    for at in itertools.islice(filled, most):
        spaced = '" "' in lines[at]  # R writes spaces between quoted names.
        for delimiter in (*DELIMITERS, " ") if spaced else DELIMITERS:
            yield at, delimiter, split_line(lines[at], delimiter)
