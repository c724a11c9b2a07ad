"""Whether a reader has edited a method that a notebook spells out."""

import ast
import dis
import inspect
import textwrap
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from hatelib.debias.method import Method
from hatelib.debias.papers import Baseline

_MISSING = object()
# What Python and `dataclass` put in a class, and the name, which only labels results.
_NOT_THE_READERS = {*vars(Baseline), "__annotations__"} - {"train"}


def _syntax(function: FunctionType) -> str:
    """A function's syntax tree, without the docstrings and annotations that a cell leaves out."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns, node.body = None, node.body[1:] if ast.get_docstring(node) else node.body
    return ast.dump(tree)


def _globals_read(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_read(inner)


def _differences(name: str, mine: Any, theirs: Any) -> Iterator[str]:
    """`name` if two things are not surely the same, or else whatever they use that is not."""
    if mine is theirs:
        return
    if not (isinstance(mine, FunctionType) and isinstance(theirs, FunctionType)):
        if not (isinstance(theirs, int | float | str | tuple) and (mine == theirs) is True):
            yield name
        return
    try:
        same = _syntax(mine) == _syntax(theirs) and not mine.__closure__
    except (OSError, SyntaxError):  # Code that cannot be read may hold any edit.
        same = False
    if not same:
        yield name
        return
    for used in _globals_read(mine.__code__):
        values = (each.__globals__.get(used, _MISSING) for each in (mine, theirs))
        yield from _differences(used, *values)


def edits(yours: Method, original: Method) -> list[str]:
    """The settings, functions and values in which a notebook's method differs from hatelib's.

    It reads code and trains nothing, so a change that has no effect counts as an edit too.
    """
    own_classes = (each for each in type(yours).__mro__ if not isinstance(original, each))
    defined = {name for each in own_classes for name in vars(each)} - _NOT_THE_READERS
    found = [] if isinstance(yours, type(original)) else ["its class"]
    for name in {*defined, *vars(yours)}:
        values = (inspect.getattr_static(each, name, _MISSING) for each in (yours, original))
        found += _differences(name, *values)
    return sorted(set(found))
