"""The records of a JSON file, in any of the layouts that pandas and other tools write."""

import functools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hatelib.errors import HatelibError
from hatelib.tables.columns import Columns, simplify

_simplify = functools.lru_cache(maxsize=4096)(simplify)  # Every record has the same few keys.


def _parse(text: str, number: int, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = number + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "it is nested too deeply, or a number is too long")
        raise HatelibError(
            f"Line {line} of {name} is not valid JSON ({reason}). Correct it, or save the table "
            "with one object on each line."
        ) from None


def _unpack(whole: Any, columns: Columns) -> Iterable[Any]:
    """The records in a file that is one JSON value."""
    if isinstance(whole, list):
        return whole
    if isinstance(rows := whole.get("data"), list):
        names = whole.get("columns")
        named = isinstance(names, list) and all(isinstance(row, list) for row in rows)
        return (dict(zip(map(str, names), row, strict=False)) for row in rows) if named else rows
    if not all(isinstance(each, dict | list) for each in whole.values()):
        return [whole]
    if not columns.found_in(list(whole)):
        return whole.values()
    cells = {
        name: each if isinstance(each, dict) else dict(enumerate(each))
        for name, each in whole.items()
    }
    index = {key: None for column in cells.values() for key in column}
    return ({name: column.get(key) for name, column in cells.items()} for key in index)


def nested(value: Any, dotted: str) -> Any:
    """The field with a dotted name, or None if there is none. A list's items count from 0.

    >>> nested({"results": [{"scores": {"hate": 0.9}}]}, "results.0.scores.hate")
    0.9
    """
    if not isinstance(value, dict | list):
        return None
    wanted = _simplify(dotted)
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        name = _simplify(str(key))
        if wanted == name:
            return inner
        if wanted.startswith(f"{name}."):
            return nested(inner, wanted.removeprefix(f"{name}."))
    return None


def records(name: str, lines: Sequence[str], columns: Columns) -> Iterator[tuple[int, Any]]:
    """Each record, with its line's number in JSON Lines and otherwise its own."""
    filled = (line.strip() for line in lines if line.strip())
    first, more = next(filled), next(filled, "")
    parsed: Iterable[tuple[int, Any]]
    if first.startswith("{") and more.startswith("{") and not first.endswith("["):
        numbered = enumerate(lines, 1)
        parsed = ((n, _parse(line, n, name) if line.strip() else {}) for n, line in numbered)
    else:
        parsed = enumerate(_unpack(_parse("\n".join(lines), 1, name), columns), 1)
    for number, record in parsed:
        if not isinstance(record, dict):
            raise HatelibError(f"Record {number} of {name} is not a JSON object. Make it one.")
        yield number, record
