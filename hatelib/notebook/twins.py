"""A class that a notebook spells out, and its twin in hatelib, whose runs are published."""

import ast
import dataclasses
import inspect
import textwrap
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from hatelib.notebook.prose import say
from hatelib.runs.identity import is_library
from hatelib.runs.package import is_ours

T = TypeVar("T", bound=type)
_MISSING, _PLAIN = object(), (int, float, str, type(None))
_GENERATED = {
    f"__{name}__" for name in ("init", "repr", "eq", "hash", "setattr", "delattr", "replace")
}


def _local_names(code: CodeType) -> Iterator[str]:
    yield from (*code.co_varnames, *code.co_cellvars)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _local_names(constant)


class _Meaning(ast.NodeTransformer):
    """Drops docstrings and types, and writes what each global name stands for in its place."""

    def __init__(self, function: FunctionType, above: tuple[FunctionType, ...]) -> None:
        self._own = set(_local_names(function.__code__))
        self._scope, self._above = function.__globals__, (*above, function)

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name) and node.id not in self._own:
            return self._scope.get(node.id, _MISSING)
        if isinstance(node, ast.Attribute) and isinstance(m := self._value(node.value), ModuleType):
            return getattr(m, node.attr, _MISSING)
        return _MISSING

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return None
        if (value := self._value(node)) is not _MISSING:
            plain = isinstance(value, _PLAIN)
            return ast.Constant(value if plain else f"<{_meaning(value, self._above)}>")
        for typed in {"annotation", "returns"} & set(node._fields):
            setattr(node, typed, None)
        return self.generic_visit(node)


def _meaning(thing: Any, above: tuple[FunctionType, ...] = ()) -> str:
    """A string that two things share only if they do the same."""
    if isinstance(thing, _PLAIN):
        return repr(thing)
    readable = isinstance(thing, FunctionType) and not (thing.__closure__ or thing in above)
    if readable and (is_ours(thing.__module__) or not is_library(thing.__module__)):
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(thing.__code__)))
        except (OSError, SyntaxError):
            return str(id(thing))
        return ast.dump(_Meaning(thing, above).visit(tree)) + repr(thing.__defaults__)
    return str(id(thing))


def _members(cls: type, own: Sequence[type]) -> set[str]:
    """The fields of a class, and the names that a person wrote in some of its bases."""
    written = {
        name
        for each in own
        for name, member in vars(each).items()
        if not name.startswith("__") or (inspect.isfunction(member) and name not in _GENERATED)
    }
    return written | {field.name for field in dataclasses.fields(cls)}


def unless_edited(cls: T) -> T:
    """hatelib's class of which `cls` is a subclass, if `cls` only repeats it. Otherwise `cls`.

    Comments, docstrings, types and layout are no edit. Any other change is, in a helper too.
    """
    at = next(at for at, each in enumerate(cls.__mro__) if is_ours(each.__module__))
    own, twin = list(cls.__mro__[:at]), cls.__mro__[at]
    edited = [
        name
        for name in sorted(_members(cls, own))
        if not hasattr(twin, name)
        or _meaning(getattr(cls, name, _MISSING)) != _meaning(getattr(twin, name))
    ]
    if edited:
        say(
            f"**Your {cls.__name__} differs from hatelib's** in {', '.join(edited)}, or in what "
            "that calls. So it is trained here, and the figures below are yours."
        )
        return cls
    say(f"✓ This {cls.__name__} is the same as hatelib's, so it shares its runs.")
    return twin  # type: ignore[return-value]
