"""The interface that every method shares."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from hatelib.data.labels import Scheme
from hatelib.debias.trainer import Trainer
from hatelib.runs.store import fingerprint


class Evidence(NamedTuple):
    """What a decision rule may be fitted on: the validation rows, each with its `toxic_score`."""

    scheme: Scheme
    rows: pd.DataFrame


@dataclass(frozen=True)
class Method:
    """A way to train a classifier. Subclass it as a frozen dataclass whose fields are settings."""

    name: ClassVar[str] = "method"
    needs_dialect: ClassVar[bool] = False

    def start(self) -> "Method | None":
        """The method whose trained network this one starts from, if any."""
        return None

    def train(self, trainer: Trainer) -> None:
        """Train `trainer.network`, leaving in it the weights to be tested."""

    def trained_by(self) -> "Method":
        """The method whose network this one uses as it is. By default, itself."""
        return self

    def leniency(self) -> float:
        """How far a text's toxic log-odds fall if the adversary is sure that it is AAE."""
        return 0.0

    def threshold(self, evidence: Evidence) -> float | None:
        """The toxic score from which a text is flagged, or None for its likeliest class."""
        return None

    def decide(self, evidence: Evidence, scores: np.ndarray, dialect: pd.Series) -> np.ndarray:
        """Turn class scores into classes. `dialect` is all missing unless `needs_dialect`."""
        return evidence.scheme.classify(scores, self.threshold(evidence))


def identity(method: Method) -> str:
    """A hash of a method's settings and code, so that editing either one retrains it."""
    classes = [each for each in type(method).__mro__ if each not in (Method, object)]
    functions = [value for each in classes for value in vars(each).values()]
    constants = {
        name: value
        for each in reversed(classes)
        for name, value in vars(each).items()
        if not name.startswith("_") and isinstance(value, str | int | float)
    }
    start = method.start()
    code = sorted(set(_sources(functions, set())))
    return fingerprint(method, vars(method), constants, code, start and identity(start))


def _sources(values: list[Any], seen: set[Any]) -> Iterator[str]:
    """The code of some functions, and of the functions and constants that they name."""
    for function in values:
        if not isinstance(function, FunctionType) or function in seen:
            continue
        seen.add(function)
        if function.__name__.startswith("__"):
            continue
        yield _code_of(function)
        names = set(_names(function.__code__))
        used = {name: value for name, value in function.__globals__.items() if name in names}
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        used |= dict(zip(function.__code__.co_freevars, cells, strict=True))
        for name, value in used.items():
            if isinstance(value, str | int | float):
                yield f"{name}={value!r}"
            elif _is_method_code(value, function):
                members = vars(value) if isinstance(value, ModuleType) else {name: value}
                yield from _sources([each for key, each in members.items() if key in names], seen)


def _is_method_code(value: Any, user: FunctionType) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return module == user.__module__ or str(module).startswith("hatelib.debias.")


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _code_of(function: FunctionType) -> str:
    """A function's source without its layout, comments and docstring."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):  # Typed at a prompt, or a lambda amid other code.
        code = function.__code__
        constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
        return repr((code.co_code, code.co_names, constants))
    definition = tree.body[0]
    if isinstance(definition, ast.FunctionDef) and ast.get_docstring(definition):
        del definition.body[0]
    return ast.unparse(tree)
