"""Reading a table's labels and predictions in one scheme, or refusing where that is unclear."""

import numpy as np
import pandas as pd

from hatelib.data import schemes
from hatelib.data.labels import BINARY, Scheme
from hatelib.errors import HatelibError
from hatelib.tables import values
from hatelib.tables.reader import Table
from hatelib.tables.values import Names

_NAMES = {False: "benign", True: "toxic"}


def _reaching(table: Table, role: str, threshold: float | None, option: str) -> pd.Series:
    """A column of numbers as "toxic" from a threshold up. Without one, they must be from 0 to 1."""
    numbers = values.numbers(table.rows[role])
    is_share = numbers.between(0, 1)
    if not (usable := is_share if threshold is None else numbers.notna()).all():
        row = numbers.index[~usable][0]
        raise HatelibError(
            f"The {role} {table.rows[role][row][:60]!r} in row {row} of {table.name} is neither "
            f"one of the labels nor a score from 0 to 1. Correct it or, if it is a number on "
            f"another scale, give {option}."
        )
    threshold = 0.5 if threshold is None else threshold
    least, most = (0, 1) if is_share.all() else (numbers.min(), numbers.max())
    if not least <= threshold <= most:
        raise HatelibError(
            f"The threshold {threshold:g} lies outside the {role}s of {table.name}, which run from "
            f"{numbers.min():g} to {numbers.max():g} (50% is read as 0.5). Change {option}."
        )
    table.notes.append(f"{role.title()}s are read as scores, and {threshold:g} or more is toxic.")
    # A model's float32 0.7 is a little under 0.7, wherever it has been written since.
    return (numbers.ge(threshold) | numbers.eq(float(np.float32(threshold)))).map(_NAMES)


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


def read_outcomes(
    table: Table,
    toxic: Names,
    benign: Names,
    threshold: float | None,
    label_threshold: float | None,
) -> tuple[pd.Series, pd.Series, Scheme]:
    """Labels and predictions in one scheme, which is binary unless they share their classes."""
    labels, predictions = (values.tidy_all(table.rows[role]) for role in ("label", "prediction"))
    if label_threshold is not None:
        labels = _reaching(table, "label", label_threshold, "--label-threshold")
    elif (values.numbers(labels.drop_duplicates()) % 1 > 0).any() and not (toxic or benign):
        raise HatelibError(
            f"The labels in {table.name} are fractions. Say from which one a text is toxic, as in "
            "--label-threshold 0.5."
        )
    same_classes = predictions.isin(labels.unique()).all()
    numeric = not same_classes and values.numbers(predictions).notna().mean() > 0.5
    are_scores = threshold is not None or numeric
    scheme = schemes.infer_scheme(
        labels if are_scores else pd.concat([labels, predictions]), table.name, toxic, benign
    )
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
    if are_scores:
        flags = _reaching(table, "prediction", threshold, "--threshold")
        return scheme.to_binary(labels), flags, BINARY
    _check_flags(predictions, scheme, table.name)
    if same_classes and scheme.toxic and scheme.benign:
        return labels, predictions, scheme
    table.notes.append("Labels and predictions are compared as toxic or benign alone.")
    return scheme.to_binary(labels), scheme.to_binary(predictions), BINARY
