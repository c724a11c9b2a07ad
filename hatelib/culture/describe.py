"""Descriptions of the annotations: agreement, backgrounds, and the balance of a split."""

import numpy as np
import pandas as pd

from hatelib.culture.combinations import Combinations
from hatelib.data.annotations import Annotations

PARTS = ["train", "validation", "test"]
_SHOWN = 7


def _common(answers: pd.Series) -> pd.Series:
    """The commonest answers. The rest become one, so that none points to a few people."""
    counts = answers.value_counts().head(_SHOWN)
    kept = answers.isin(counts.index[counts >= len(answers) / 100])
    return answers.where(kept, "(other or none)")


def agreement(data: Annotations, attribute: str) -> pd.DataFrame:
    """For two values of an attribute, the share of pairs of people who judged a post alike."""
    records = data.records.drop_duplicates(["post", "annotator"])
    group = _common(data.annotators[attribute]).to_numpy()[records["annotator"]]
    hate, judged = (
        pd.crosstab(records["post"], group, votes, aggfunc="sum").fillna(0)
        for votes in (records["label"], records["label"] * 0 + 1)
    )
    themselves = np.diag(judged.sum())  # Nobody is paired with themself.
    alike = hate.T @ hate + (judged - hate).T @ (judged - hate) - themselves
    return (alike / (judged.T @ judged - themselves)).rename_axis(
        index=attribute, columns=attribute
    )


def backgrounds(data: Annotations, part: pd.Series) -> pd.DataFrame:
    """The share of each part's records that come from each `answer` to each `attribute`."""
    tables = []
    for attribute, answers in data.annotators.items():
        given = _common(answers).to_numpy()[data.records["annotator"]]
        shares = pd.crosstab(given, part, normalize="columns")[PARTS]
        shares = shares.rename_axis(index="answer").melt(ignore_index=False).reset_index()
        tables.append(shares.assign(attribute=attribute))
    return pd.concat(tables, ignore_index=True)


def balance(
    data: Annotations, part: pd.Series, combinations: Combinations, n: int = 1000
) -> pd.DataFrame:
    """For the `n` commonest combinations, the share of each part's records that have them."""
    records = pd.crosstab(data.records["annotator"], part, normalize="columns")[PARTS]
    shares = pd.DataFrame(combinations.members @ records.to_numpy(), columns=PARTS).nlargest(
        n, "train"
    )
    return shares.melt("train", var_name="part").rename(columns={"train": "x_value"})
