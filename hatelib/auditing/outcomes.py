"""Reading a table's labels and predictions in one scheme, or refusing where that is unclear."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hatelib.data import schemes
from hatelib.data.labels import BINARY, Scheme
from hatelib.errors import HatelibError
from hatelib.tables import values
from hatelib.tables.reader import Table
from hatelib.tables.values import Names

_NAMES = {False: "benign", True: "toxic"}


@dataclass(frozen=True)
class Outcome:
    """One model's `predictions` beside the `labels`, and its `scores` if it has any."""

    labels: pd.Series
    predictions: pd.Series
    scheme: Scheme
    scores: pd.Series | None = None

    @classmethod
    def binary(cls, toxic: pd.Series, flagged: pd.Series, scores: pd.Series | None) -> "Outcome":
        """From truth values. Scores of 0 and 1 alone are decisions."""
        names = (each.map(_NAMES).astype("category") for each in (toxic, flagged))
        graded = scores is not None and not scores.isin([0, 1]).all()
        return cls(next(names), next(names), BINARY, scores if graded else None)

    @functools.cached_property
    def toxic(self) -> pd.Series:
        """Whether each row is labelled toxic."""
        return self.labels.isin(self.scheme.toxic)

    @functools.cached_property
    def flagged(self) -> pd.Series:
        """Whether each row is predicted to be."""
        return self.predictions.isin(self.scheme.toxic)


def _from(
    numbers: pd.Series, threshold: float | None, what: str, option: str, notes: list[str]
) -> pd.Series:
    """Whether each number reaches a threshold, which is 0.5 unless it is given."""
    threshold = 0.5 if threshold is None else threshold
    least, most = (0, 1) if numbers.between(0, 1).all() else (numbers.min(), numbers.max())
    if not least <= threshold <= most:
        raise HatelibError(
            f"The threshold {threshold:g} lies outside the {what}, which run from "
            f"{numbers.min():g} to {numbers.max():g} (50% is read as 0.5). Change {option}."
        )
    notes.append(f"The {what} are read as scores, and {threshold:g} or more is toxic.")
    # A model's float32 0.7 is a little under 0.7, wherever it has been written since.
    return numbers.ge(threshold) | numbers.eq(float(np.float32(threshold)))


def scored(
    toxic: pd.Series, answers: pd.DataFrame, threshold: float | None, name: str, notes: list[str]
) -> Outcome:
    """The outcome of a model's answers. It decides for itself, if it can and has no `threshold`."""
    scores = answers["scores"].astype(float)
    if "cut" in answers and answers["cut"].any():
        notes.append(f"{name} read only the start of {answers['cut'].sum():,} long text(s).")
    if threshold is None and "flags" in answers:
        return Outcome.binary(toxic, answers["flags"].astype(bool), scores)
    if threshold is None and not scores.between(0, 1).all():
        raise HatelibError(f"The scores of {name} are not all from 0 to 1. Give a threshold.")
    flagged = _from(scores, threshold, f"outputs of {name}", "--threshold", notes)
    return Outcome.binary(toxic, flagged, scores)


def _reaching(table: Table, role: str, threshold: float | None, option: str) -> pd.Series:
    """Whether a column's numbers reach a threshold. Without one, they must be from 0 to 1."""
    numbers = values.numbers(table.rows[role])
    is_share = numbers.between(0, 1)
    if not (usable := is_share if threshold is None else numbers.notna()).all():
        row = numbers.index[~usable][0]
        raise HatelibError(
            f"The {role.split()[0]} {table.rows[role][row][:60]!r} in row {row} of {table.name} is "
            f"neither one of the labels nor a score from 0 to 1. Correct it or, if it is a number "
            f"on another scale, give {option}."
        )
    return _from(numbers, threshold, f"{role.split()[0]}s of {table.name}", option, table.notes)


def _check_flags(predictions: pd.Series, scheme: Scheme, file: str) -> None:
    """Predictions of 0 and 1 may be two of several class codes, or a plain no and yes."""
    several = set(scheme.classes) - {"0", "1"}
    if (
        several
        and predictions.isin(["0", "1"]).all()
        and ("0" in scheme.toxic or "1" in scheme.benign)
    ):
        raise HatelibError(
            f"The predictions in {file} are all 0 or 1, and the labels are "
            f"{', '.join(sorted(scheme.classes))}, where those codes mean something else. If a "
            "prediction of 1 means flagged, add --threshold 0.5. If they are classes, write both "
            "columns as names."
        )


def _labels(table: Table, named: bool, threshold: float | None) -> pd.Series:
    labels = values.tidy_all(table.rows["label"])
    if threshold is not None:
        return _reaching(table, "label", threshold, "--label-threshold").map(_NAMES)
    if (values.numbers(labels.drop_duplicates()) % 1 > 0).any() and not named:
        raise HatelibError(
            f"The labels in {table.name} are fractions. Say from which one a text is toxic, as in "
            "--label-threshold 0.5."
        )
    return labels


def _scheme(table: Table, names: pd.Series, toxic: Names, benign: Names) -> Scheme:
    scheme = schemes.infer_scheme(names, table.name, toxic, benign)
    # One benign label is a set of harmless texts. Of several, one was most likely meant as toxic.
    if not scheme.toxic and len(scheme.benign) > 1 and not benign:
        raise HatelibError(
            f"None of the labels in {table.name} is known to be toxic: {', '.join(scheme.benign)}. "
            "Say which is, with --toxic."
        )
    table.notes.append(
        f"Toxic labels: {', '.join(scheme.toxic) or 'none'}. "
        f"Benign labels: {', '.join(scheme.benign) or 'none'}."
    )
    return scheme


def read_labels(table: Table, toxic: Names, benign: Names, threshold: float | None) -> pd.Series:
    """Whether each row is labelled toxic."""
    labels = _labels(table, bool(toxic or benign), threshold)
    return labels.isin(_scheme(table, labels, toxic, benign).toxic)


def read_outcome(
    table: Table,
    role: str,
    toxic: Names,
    benign: Names,
    threshold: float | None,
    label_threshold: float | None,
) -> Outcome:
    """A column of predictions and the labels, in a binary scheme unless they share classes."""
    labels = _labels(table, bool(toxic or benign), label_threshold)
    predictions = values.tidy_all(table.rows[role])
    same_classes = predictions.isin(labels.unique()).all()
    numbers = None if same_classes and threshold is None else values.numbers(predictions)
    if numbers is not None and (threshold is not None or numbers.notna().mean() > 0.5):
        is_toxic = labels.isin(_scheme(table, labels, toxic, benign).toxic)
        return Outcome.binary(is_toxic, _reaching(table, role, threshold, "--threshold"), numbers)
    scheme = _scheme(table, pd.concat([labels, predictions]), toxic, benign)
    _check_flags(predictions, scheme, table.name)
    if same_classes and scheme.toxic and scheme.benign:
        return Outcome(labels.astype("category"), predictions.astype("category"), scheme)
    table.notes.append("Labels and predictions are compared as toxic or benign alone.")
    return Outcome.binary(labels.isin(scheme.toxic), predictions.isin(scheme.toxic), None)
