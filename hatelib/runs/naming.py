"""The stable name of a published run, which no refactoring changes.

It is made from the run's data, the names of its method and settings, and their values. Where the
code lives is no part of it, and nor is a setting that has its default value.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hatelib.runs import package
from hatelib.runs.identity import fingerprint, has_its_name, identify


def _default(field: dataclasses.Field[Any]) -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return field.default


def describe(value: Any, *, with_defaults: bool) -> Any:
    """Settings as JSON. One of hatelib's dataclasses becomes its name and its fields.

    >>> from hatelib.profiles import TrainingSettings
    >>> describe(TrainingSettings(epochs=9), with_defaults=False)
    {'class': 'TrainingSettings', 'epochs': 9}
    """
    kind = type(value)
    if dataclasses.is_dataclass(kind) and package.is_ours(kind.__module__) and has_its_name(kind):
        described = {"class": kind.__name__}
        for field in dataclasses.fields(value):
            given = describe(getattr(value, field.name), with_defaults=with_defaults)
            default = _default(field)
            has_default = default is not dataclasses.MISSING
            if with_defaults or not has_default or given != describe(default, with_defaults=False):
                described[field.name] = given
        return described
    if isinstance(value, Mapping):
        return {str(k): describe(each, with_defaults=with_defaults) for k, each in value.items()}
    if isinstance(value, list | tuple):
        return [describe(each, with_defaults=with_defaults) for each in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)  # A cost of 6 and a cost of 6.0 are the same run.
    if value is None or isinstance(value, bool | int | float | str):
        return value
    # Anything else, such as a method of the user's own, is known only by its code.
    return identify(value).own


def _includes(present: Any, recorded: Any) -> bool:
    if isinstance(present, dict) and isinstance(recorded, dict):
        return all(k in present and _includes(present[k], each) for k, each in recorded.items())
    if isinstance(present, list) and isinstance(recorded, list):
        return len(present) == len(recorded) and all(map(_includes, present, recorded))
    return bool(present == recorded)


@dataclass(frozen=True)
class RunName:
    """`stem` begins the name of a run's file, and `settings` are recorded inside it."""

    family: str
    stem: str
    settings: dict[str, Any]

    @classmethod
    def of(cls, family: str, data: Any, settings: Mapping[str, Any]) -> "RunName":
        """The name of a run in one of the families of `TRAINING_VERSIONS`."""
        stem = fingerprint(data, describe(settings, with_defaults=False))
        return cls(family, stem, describe(settings, with_defaults=True))

    def agrees_with(self, recorded: Mapping[str, Any]) -> bool:
        """Whether a file's settings are still ours. They are not once a default has changed.

        A setting that was added since is no obstacle, since it is at its default.
        """
        return _includes(self.settings, recorded)
