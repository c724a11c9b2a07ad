"""What identifies a run: its settings, and all the code that it can reach.

Code is identified by pickling it. `pickle` visits every object that a method can reach, and
refuses those that it cannot write down, so nothing is passed over in silence. It would write a
function, class or module as a mere name. `_Hasher` puts the contents there, unless the name is an
installed library's.
"""

import dataclasses
import dis
import functools
import hashlib
import importlib
import json
import os
import pickle
import re
import sys
import sysconfig
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hatelib.errors import HatelibError
from hatelib.files import sha256
from hatelib.runs import package

_STANDARD = os.path.join(sysconfig.get_path("stdlib"), "")
_DEPENDENCIES = {"jax", "keras", "numpy", "pandas", "scipy", "sklearn", "tensorflow"}
_BY_NAME = sys.stdlib_module_names | _DEPENDENCIES | {"hatelib"}
# Through these, code can reach things that it does not name.
_DYNAMIC = frozenset(
    ("globals", "eval", "exec", "__import__", "import_module", "modules", "environ", "getenv")
)
_HEAP_TYPE = 1 << 9  # The flag of a class that was made while Python ran.
# What Python itself writes into a class or a module.
_BOOKKEEPING = frozenset((
    "__abstractmethods__", "__annotations__", "__builtins__", "__cached__", "__dataclass_fields__",
    "__dataclass_params__", "__dict__", "__doc__", "__file__", "__firstlineno__", "__loader__",
    "__module__", "__path__", "__repr__", "__slotnames__", "__spec__", "__warningregistry__",
    "__weakref__", "_abc_impl",
))  # fmt: skip


class Unidentifiable(Exception):
    """It cannot be shown that some code is unchanged. The message says why."""


class Identity(NamedTuple):
    """What some objects are, and what code they can reach."""

    own: str  # A hash of the objects, with any code of the user's that they reach.
    hatelib: frozenset[str]  # The digests of hatelib's modules that they reach.
    yours: bool  # Whether they reach any code of the user's.


def _plain(value: Any) -> Any:
    """Reduce what JSON cannot hold to something that it can, with the same identity."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, pd.DataFrame):
        return {name: value[name] for name in value}
    if isinstance(value, pd.Series):
        return value.astype(object).where(value.notna(), None).tolist()
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return value.tolist()
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, np.generic):
        return value.item()
    raise HatelibError(
        f"A {type(value).__name__} cannot identify a run. "
        "Use numbers, strings, tuples, arrays or frozen dataclasses as settings."
    )


def fingerprint(*values: Any) -> str:
    """A short hash of settings, tables and arrays, the same in every process."""
    text = json.dumps(values, default=_plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def is_library(module: str) -> bool:
    """Whether an imported module is part of Python or of an installed package."""
    top = module.partition(".")[0]
    found = sys.modules.get(top)
    place = getattr(found, "__file__", None) or next(iter(getattr(found, "__path__", ())), None)
    if place is None:
        return top in sys.stdlib_module_names
    # An environment may borrow another's packages, so look for any such folder and not just ours.
    installed = not {"site-packages", "dist-packages"}.isdisjoint(str(place).split(os.sep))
    return top != "__main__" and (
        installed or top in _DEPENDENCIES or str(place).startswith(_STANDARD)
    )


def has_its_name(thing: Any) -> bool:
    """Whether a function or class is what importing its name would give."""
    found: Any = sys.modules.get(thing.__module__)
    for part in thing.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is thing


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _reached(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads, and the modules that it imports."""
    steps, scope = list(_instructions(function.__code__)), function.__globals__
    reached = {}
    for at, step in enumerate(steps):
        if step.opcode in dis.hasname and step.argval in _DYNAMIC:
            raise Unidentifiable(f"{function.__name__} uses {step.argval}")
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
            reached[step.argval] = scope[step.argval]
        if step.opname == "IMPORT_NAME":
            level, names = (each.argval for each in steps[at - 2 : at])
            reached[f"import {at}"] = importlib.__import__(
                step.argval, scope, {}, names or (), level
            )
    return reached


def _check_imported(module: str) -> None:
    """Refuse a user's module whose file has changed since we met it, unless it was reloaded."""
    spec = getattr(sys.modules.get(module), "__spec__", None)
    if spec and spec.origin and os.path.isfile(spec.origin):
        now = sha256(Path(spec.origin))
        if vars(spec).setdefault("hatelib_sha256", now) != now:
            raise package.edited(Path(spec.origin))


def _members(holder: Any) -> dict[str, Any]:
    return {name: each for name, each in sorted(vars(holder).items()) if name not in _BOOKKEEPING}


@dataclasses.dataclass
class _Met:
    """What hashing has come across: which of hatelib's `modules`, and any code of the user's."""

    modules: set[str] = dataclasses.field(default_factory=set)
    yours: bool = False


class _Hasher(pickle.Pickler):
    """Hashes an object, and notes in `met` whose code it reaches."""

    def __init__(self, met: _Met) -> None:
        self._hash, self._met = hashlib.sha256(), met
        self._seen: dict[int, tuple[int, Any]] = {}
        # pandas's `query` reads a global that a string names, as in "votes >= @LIMIT".
        self._named_in_strings: set[str] = set()
        self._scopes_of_queries: list[dict[str, Any]] = []
        super().__init__(SimpleNamespace(write=self._hash.update), protocol=4)
        self.fast = True  # With a memo, equal things would hash by whether they are one object.

    def digest(self, thing: Any) -> str:
        self.dump(thing)
        for scope in self._scopes_of_queries:
            self.dump([scope[name] for name in sorted(self._named_in_strings & scope.keys())])
        return self._hash.hexdigest()[:24]

    def persistent_id(self, thing: Any) -> Any:
        """What to pickle in place of `thing`, or None to pickle the thing itself."""
        match thing:
            case FunctionType() | type() | ModuleType():
                if id(thing) in self._seen:
                    return self._seen[id(thing)][0]
                self._seen[id(thing)] = len(self._seen), thing
                return self._definition(thing)
            case CodeType():
                shape = thing.co_argcount, thing.co_kwonlyargcount, thing.co_exceptiontable
                return thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames, shape
            case property():
                return thing.fget, thing.fset
            case functools.cached_property():
                return (thing.func,)
            case MappingProxyType():
                return dict(thing)
            case set() | frozenset():
                return sorted(type(self)(self._met).digest(each) for each in thing)
            case str() | Path():
                self._named_in_strings.update(re.findall(r"@(\w+)", str(thing)))
                return self._contents(str(thing))
            case _ if callable(thing) or isinstance(thing, classmethod):
                return self._wrapper(thing)
        return None

    def _contents(self, name: str) -> Any:
        """Code that names a file may read it."""
        path = os.path.expanduser(name) if name.startswith(f"~{os.sep}") else name
        if not os.path.isfile(path):
            return None
        # Bytes, since a string would come back to this method.
        return Path(path).name.encode(), sha256(Path(path)).encode()

    def _wrapper(self, thing: Any) -> Any:
        """A cache, a static method or the like pickles as a name, or not at all."""
        if isinstance(thing, staticmethod | classmethod):
            return type(thing).__name__, thing.__func__
        if not isinstance(thing, functools._lru_cache_wrapper):
            return None
        if not (is_library(thing.__module__) or package.is_ours(thing.__module__)):
            thing.cache_clear()  # It may remember answers from before an edit.
        return (thing.__wrapped__,)

    def _definition(self, thing: Any) -> Any:
        if isinstance(thing, ModuleType):
            module, named = thing.__name__, sys.modules.get(thing.__name__) is thing
        elif isinstance(thing, type):
            module = thing.__module__
            written_in_c = not thing.__flags__ & _HEAP_TYPE
            named = has_its_name(thing) or written_in_c
        else:
            module = thing.__globals__.get("__name__", "")
            named = has_its_name(thing)
        ours = package.is_ours(module)
        if ours:
            self._met.modules.add(module)
        if (ours or is_library(module)) and (named or isinstance(thing, FunctionType)):
            return self._name(thing, module), None if named else self._enclosed(thing)
        _check_imported(module)
        self._met.yours = True
        if isinstance(thing, FunctionType):
            if any(step.argval == "query" for step in _instructions(thing.__code__)):
                self._scopes_of_queries.append(thing.__globals__)
            return thing.__code__, self._enclosed(thing), _reached(thing), _members(thing)
        return thing.__name__, getattr(thing, "__bases__", ()), type(thing), _members(thing)

    def _name(self, thing: Any, module: str) -> Any:
        name = module, getattr(thing, "__qualname__", "")
        if module.partition(".")[0] in _BY_NAME:
            return name
        # It may be a package of the user's own, edited and installed again.
        return name, getattr(sys.modules.get(module), "__file__", None)

    def _enclosed(self, function: FunctionType) -> Any:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        return cells, function.__defaults__, function.__kwdefaults__


class _NamespaceHasher(_Hasher):
    """For hatelib's own names, whose hash must not depend on the versions of Python or NumPy."""

    def _contents(self, name: str) -> Any:
        return None

    def _name(self, thing: Any, module: str) -> Any:
        return thing.__name__.rpartition(".")[2]

    def _enclosed(self, function: FunctionType) -> Any:
        module = function.__globals__.get("__name__", "")
        return (
            None if package.is_ours(module) or is_library(module) else super()._enclosed(function)
        )


def _namespace(members: Mapping[str, Any], module: str) -> dict[str, Any]:
    """A module's names as they are now, since a notebook can assign to any of them."""
    return {
        name: _namespace(vars(each), module)
        if isinstance(each, type) and each.__module__ == module
        else each
        for name, each in sorted(members.items())
        if not name.startswith(("__", "_abc_", "_is_")) and typing.get_origin(each) is None
    }


def identify(*things: Any) -> Identity:
    """The identity of some objects, which changes with any edit to what they can reach."""
    met = _Met()
    namespaces: dict[str, str] = {}
    try:
        own = _Hasher(met).digest(things)
        while waiting := set(filter(package.moves_results, met.modules)) - namespaces.keys():
            for name in waiting:
                namespace = _namespace(vars(sys.modules[name]), name)
                namespaces[name] = _NamespaceHasher(met).digest(namespace)
    except HatelibError:
        raise
    except Exception as error:  # An object's own pickling code may raise anything.
        raise Unidentifiable(str(error)) from None
    digests = {"source": package.source_digests(namespaces), "names": namespaces}
    code = frozenset(
        f"{module} {part} {digest[:12]}"
        for part, modules in digests.items()
        for module, digest in modules.items()
    )
    return Identity(own, code, met.yours)
