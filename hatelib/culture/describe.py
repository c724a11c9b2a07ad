"""Descriptions of the annotations: agreement, backgrounds, and the balance of a split."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from hatelib.culture.combinations import Combinations
from hatelib.data.annotations import Annotations
from hatelib.display.names import words

PARTS = ["train", "validation", "test"]
_SHOWN = 7


def common(answers: pd.Series) -> pd.Series:
    """The commonest answers. The rest become one, so that none points to a few people."""
    counts = answers.value_counts().head(_SHOWN)
    kept = answers.isin(counts.index[counts >= len(answers) / 100])
    return answers.where(kept, "(other or none)")


def answer_in_words(answer: str) -> str:
    """How an answer to a question on background reads.

    >>> [answer_in_words(each) for each in ("Othernone", "Middle_Eastern", "not_answer", "male")]
    ['Other: none', 'Middle Eastern', 'Prefers not to say', 'Male']
    """
    # CREHate joins the box that a person ticked to whatever they wrote beside it.
    text = re.sub(r"^Other(?!s?\b)", "Other: ", words(answer, "answer")).replace("_", " ")
    return text[:1].upper() + text[1:]


def menu(answers: pd.Series) -> list[tuple[str, str]]:
    """Every answer as (its words, itself): by number or alphabet, with "Other" ones last.

    >>> [label for label, _ in menu(pd.Series(["10-19", "Otherx", "5-9", None, "5-9", "adult"]))]
    ['5-9', '10-19', 'Adult', 'Other: x']
    """

    def order(label: str) -> tuple[bool, str]:
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), label.casefold())
        return label.startswith(("Other", "(other")), padded

    pairs = [(answer_in_words(each), each) for each in answers.dropna().unique()]
    return sorted(pairs, key=lambda pair: order(pair[0]))


def most_like(person: Mapping[str, str], people: pd.DataFrame) -> pd.DataFrame:
    """The rows of `people` that share the most answers with a described person."""
    shared = np.zeros(len(people), int)
    for name, answer in person.items():
        shared += people[name].isin([answer]).to_numpy()
    return people[shared == shared.max()]


def agreement(data: Annotations, attribute: str) -> pd.DataFrame:
    """For two values of an attribute, the share of pairs of people who judged a post alike."""
    records = data.records.drop_duplicates(["post", "annotator"])
    group = common(data.annotators[attribute]).to_numpy()[records["annotator"]]
    hate = pd.crosstab(records["post"], group, records["label"], aggfunc="sum").fillna(0)
    judged = pd.crosstab(records["post"], group)
    # The products below pair each person with themself too, so those pairs are taken away.
    themselves = np.diag(judged.sum())
    alike = hate.T @ hate + (judged - hate).T @ (judged - hate) - themselves
    return (alike / (judged.T @ judged - themselves)).rename_axis(
        index=attribute, columns=attribute
    )


def backgrounds(data: Annotations, part: pd.Series) -> pd.DataFrame:
    """The share of each part's records that come from each `answer` to each `attribute`."""
    tables = []
    for attribute, answers in data.annotators.items():
        shown = common(answers)
        labels = {answer: label for label, answer in menu(shown)}
        given = shown.to_numpy()[data.records["annotator"]]
        shares = pd.crosstab(given, part, normalize="columns").loc[list(labels), PARTS]
        shares = shares.rename(index=labels)
        shares = shares.rename_axis(index="answer").melt(ignore_index=False).reset_index()
        tables.append(shares.assign(attribute=attribute))
    return pd.concat(tables, ignore_index=True)


def sizes(data: Annotations, parts: Mapping[str, pd.Series]) -> pd.DataFrame:
    """For each protocol's split and each part of it, the records and the share that say hate."""
    tables = {
        name: data.records.groupby(part)["label"].agg(records="size", hate_share="mean").loc[PARTS]
        for name, part in parts.items()
    }
    return pd.concat(tables, names=["protocol"])


def balance(
    data: Annotations, parts: Mapping[str, pd.Series], combinations: Combinations, n: int = 1000
) -> pd.DataFrame:
    """For the `n` commonest combinations, the share of each part's records that have them."""
    tables = []
    for protocol, part in parts.items():
        records = pd.crosstab(data.records["annotator"], part, normalize="columns")[PARTS]
        shares = pd.DataFrame(combinations.members @ records.to_numpy(), columns=PARTS)
        melted = shares.nlargest(n, "train").melt("train", var_name="part")
        tables.append(melted.rename(columns={"train": "x_value"}).assign(protocol=protocol))
    return pd.concat(tables)


def makeup(combinations: Combinations, groups: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """In some named groups of combinations, the share of each size and with each attribute."""
    involved = combinations.attributes()
    size = pd.get_dummies(involved.sum(axis=1)).rename(columns=str)
    return pd.concat(
        pd.DataFrame(
            {"attribute": table.columns, "value": table.iloc[chosen].mean().to_numpy()}
        ).assign(among=among, panel=panel)
        for panel, table in (("Number of attributes", size), ("Involves this attribute", involved))
        for among, chosen in groups.items()
    )


def as_records(votes: pd.DataFrame) -> pd.DataFrame:
    """A table with a row an annotator and a column a post, as a row for each filled cell."""
    annotator, post = np.nonzero(votes.notna().to_numpy())
    labels = votes.to_numpy(float)[annotator, post]
    return pd.DataFrame({"annotator": annotator, "post": post, "label": labels})
