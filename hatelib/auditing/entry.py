"""`audit`: from a user's table, models and options to an audit."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hatelib.auditing.groups import read_groups
from hatelib.auditing.measure import measure
from hatelib.auditing.models import open_models
from hatelib.auditing.outcomes import read_labels, read_outcome, scored
from hatelib.auditing.report import Audit
from hatelib.auditing.suite import Suite
from hatelib.errors import HatelibError
from hatelib.tables import values
from hatelib.tables.columns import Columns
from hatelib.tables.reader import read_table
from hatelib.tables.values import Names

_SEVERAL = ("prediction", "group", "identity", "control")


def _wanted(names: Mapping[str, str], dialects: bool, has_model: bool) -> Columns:
    if sum(map(bool, (dialects, names.get("group"), names.get("identity")))) > 1:
        raise HatelibError(
            "Give only one of --dialects, --group-column and --identities: each makes the groups."
        )
    required = ["label", *["prediction"] * (not has_model or bool(names.get("prediction")))]
    required += ["text"] * (dialects or has_model)
    required += [role for role in ("identity", "control") if names.get(role)]
    optional = [*["group"] * (not dialects and "identity" not in required), "text"]
    rest = tuple(role for role in optional if role not in required)
    return Columns(tuple(required), rest, names, one_optional=True, several=_SEVERAL)


def _check(groups: Names, *thresholds: float | None) -> None:
    for each in thresholds:
        if each is not None and not math.isfinite(each):
            raise HatelibError(f"A threshold must be a number, and it is {each}.")
    named = values.listed(groups)
    if len(set(map(values.tidy, named))) not in (0, 2) or len(named) > 2:
        raise HatelibError("Name exactly two different groups, as in --groups first,second.")


def audit(
    source: str | Path | pd.DataFrame | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    toxic: Names = (),
    benign: Names = (),
    groups: Names = (),
    threshold: float | None = None,
    label_threshold: float | None = None,
    dialects: bool = False,
    encoding: str = "",
    model: Any = None,
    toxic_output: Names = (),
    intersections: Names = (),
    everything: bool = False,
) -> Audit:
    """Measure classifiers' errors by group, from a file or a DataFrame.

    It needs a `label`, a `prediction` (a label or a toxicity score) and either a `group` or a
    `text` to tag; `columns` maps these to other names. `toxic` and `benign` sort the labels,
    `groups` names the two whose gap is wanted, and scores from `threshold` up are toxic.
    Labels that are fractions need a `label_threshold`. `dialects` tags the texts even if there is
    a group column. A text file's `encoding` is detected unless it is given.

    In `columns`, several comma-separated "prediction" columns are compared, and several "group"
    columns are crossed. "identity" lists columns of overlapping groups, with any `intersections`
    written as "a+b". The gap is also shown within each level of a "control" column.

    `model` scores the texts in place of a prediction column. It is a name on the hub, a folder, a
    saved model, a `Model`, a function of a list of texts, a pipeline of scikit-learn or
    transformers, or a list or mapping of those. `toxic_output` says which of its outputs is toxic.
    With no `source`, it takes a sample of the study's own tests, or `everything`.

    >>> rows = pd.DataFrame({"label": 0, "prediction": [0.9, 0.2, 0.1], "group": ["a", "a", "b"]})
    >>> audit(rows).table.query("metric == 'toxic_fpr'")["value"].round(2).tolist()
    [0.5, 0.0, 0.33, 0.5]
    """
    _check(groups, threshold, label_threshold)
    names = {role: name for role, name in (columns or {}).items() if name}
    if source is None:
        if model is None:
            raise HatelibError("Give a file to audit, or a --model to put the study's tests to.")
        if any((names, toxic, benign, groups, dialects, encoding, intersections, label_threshold)):
            raise HatelibError("Options about columns, labels and groups need a file. Name one.")
        scorers, suite = open_models(model, toxic_output), Suite.load()
        return (suite if everything else suite.sample()).audit(scorers, threshold)
    if bool(intersections) > ("identity" in names) or (groups and "identity" in names):
        raise HatelibError("--intersections needs --identities, and --groups does not go with it.")
    table = read_table(source, _wanted(names, dialects, model is not None), encoding)
    predicted = table.roles("prediction")
    table.drop_empty("label", *predicted, *["text"] * (model is not None))
    options = toxic, benign, threshold, label_threshold
    outcomes = {table.columns[role]: read_outcome(table, role, *options) for role in predicted}
    compared = read_groups(table, groups, intersections)
    if model is not None:
        is_toxic = read_labels(table, toxic, benign, label_threshold)
        for name, scorer in open_models(model, toxic_output).items():
            answers = scorer(table.rows["text"], name)
            outcomes[name] = scored(is_toxic, answers, threshold, name, table.notes)
    used = ", ".join(f"{name!r} as the {role.split()[0]}" for role, name in table.columns.items())
    table.notes.insert(0, f"Audited {len(table.rows):,} rows of {table.name}, with {used}.")
    return measure(table, outcomes, compared)
