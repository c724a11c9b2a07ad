"""The culture study's data: who judged which post, how, and from what background."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hatelib.data import demo, schemes, sources
from hatelib.data.cleaning import clean, decode
from hatelib.data.shelf import Shelf
from hatelib.errors import HatelibError
from hatelib.tables import values
from hatelib.tables.columns import Columns, simplify
from hatelib.tables.reader import Table, read_table
from hatelib.tables.values import Names

__all__ = ["Annotations", "load_annotations"]

DATASETS = ("crehate", "popquorn", "own", "generated")
POPQUORN_THRESHOLD = 3
_LEAST = 20


@dataclass(frozen=True)
class Annotations:
    """`records` has a `post`, an `annotator` and a `label` (1 for hate) for each judgement.

    The first two are positions in `texts` and in `annotators`, which has a column an attribute.
    """

    name: str
    records: pd.DataFrame
    texts: list[str]
    annotators: pd.DataFrame
    notes: tuple[str, ...] = ()

    def save(self, workspace: Shelf) -> None:
        """Hand the data on to later notebooks."""
        workspace.save("culture_records", self.records, dataset=self.name)
        workspace.save("culture_posts", pd.DataFrame({"text": self.texts}))
        workspace.save("culture_annotators", self.annotators)

    @classmethod
    def load(cls, workspace: Shelf) -> "Annotations":
        """The data that notebook 06 saved."""
        records, posts, annotators = (
            workspace.load(f"culture_{part}", made_by="06")
            for part in ("records", "posts", "annotators")
        )
        return cls(records.attrs["dataset"], records, posts["text"].tolist(), annotators)


def _decades(ages: pd.Series) -> pd.Series:
    """Ages in the culture paper's bins, of which 27–36 is one. Other answers stay as they are."""
    years = values.numbers(ages)
    if years.max() < 13:  # These are codes of age groups.
        return ages
    start = (years - 7) // 10 * 10 + 7
    return start.map(lambda low: f"{low:.0f}–{low + 9:.0f}").where(start.notna(), ages)


def build(name: str, rows: pd.DataFrame, attributes: pd.DataFrame, notes: list[str]) -> Annotations:
    """Assemble rows of `text`, `annotator` and `label`, and each row's attributes as strings."""
    # Posts that are equal after cleaning become one post, so no split can part them.
    cleaned = rows["text"].map({text: clean(decode(text)) for text in rows["text"].unique()})
    post, texts = pd.factorize(cleaned)
    annotator, people = pd.factorize(rows["annotator"])
    answers = pd.DataFrame(
        {
            column: values.categories(_decades(cells) if "age" in column.split() else cells)
            for column, cells in attributes.items()
        }
    ).groupby(annotator)
    for column, counts in answers.nunique().items():
        if (counts > 1).mean() > 0.1:
            raise HatelibError(
                f"The column {column!r} varies within annotators, so it is not a background. "
                "List the columns that are, as in PARAMS='attributes=gender,age'."
            )
    if changed := answers.nunique().gt(1).any(axis=1).sum():
        notes.append(
            f"{changed} annotator(s) gave two answers for an attribute; the first is used."
        )
    if min(len(texts), len(people)) < _LEAST or rows["label"].nunique() < 2:
        raise HatelibError(
            f"The data has {len(texts)} posts, {len(people)} annotators and "
            f"{rows['label'].nunique()} label(s). Splitting it needs at least {_LEAST} posts, "
            f"{_LEAST} annotators and both labels."
        )
    records = pd.DataFrame(
        {"post": post, "annotator": annotator, "label": rows["label"].to_numpy(int)}
    )
    if repeats := records.duplicated(["post", "annotator"]).sum():
        notes.append(
            f"{repeats:,} judgement(s) repeat an annotator and a post. Each counts, and a split "
            "keeps them together."
        )
    return Annotations(name, records, list(texts), answers.first(), tuple(notes))


def _source(name: str) -> pd.DataFrame:
    # By default pandas would read the religion "None" as missing.
    return pd.read_csv(sources.fetch(name), dtype="str", keep_default_na=False)


def _crehate() -> Annotations:
    table = _source("crehate/CREHate_raw_annotations.csv")
    texts = _source("crehate/CREHate_final_annotations.csv").set_index("ID")["Text"]
    sure = table[table["annotation"] != "2"]
    rows = pd.DataFrame(
        {
            "text": sure["ID"].map(texts),
            "annotator": sure["annotator_id"],
            "label": sure["annotation"] == "1",
        }
    )
    notes = [f"Left out {len(table) - len(sure):,} judgements that were neither hate nor non-hate."]
    return build("crehate", rows, sure.drop(columns=["ID", "annotator_id", "annotation"]), notes)


def _from_table(
    name: str, table: Table, attributes: Names, toxic: Names, benign: Names, threshold: float
) -> Annotations:
    table.drop_empty("text", "annotator", "label")
    rows = table.rows
    if threshold:
        ratings = values.numbers(rows["label"])
        if ratings.isna().any():
            row = ratings.index[ratings.isna()][0]
            raise HatelibError(
                f"Row {row} of {table.name} has the rating {rows['label'][row]!r}. "
                "With rating_threshold, every rating must be a number."
            )
        label = ratings >= threshold
        table.notes.append(f"A rating of {threshold:g} or more counts as hate.")
    else:
        labels = values.tidy_all(rows["label"])
        label = labels.isin(schemes.infer_scheme(labels, table.name, toxic, benign).toxic)
    others = rows.filter(regex="^other:").rename(
        columns=lambda column: column.removeprefix("other:")
    )
    wanted = [simplify(each) for each in values.listed(attributes)] or list(others)
    if not wanted or set(wanted) - set(others):
        raise HatelibError(
            f"The attributes must be among the other columns of {table.name}, which are: "
            f"{', '.join(others) or 'none'}. Add a column for each background, or correct the list."
        )
    judged = rows.assign(label=label, annotator=values.tidy_all(rows["annotator"]))
    return build(name, judged, others[wanted], table.notes)


def load_annotations(
    name: str = "crehate",
    file: str | Path = "",
    *,
    columns: Mapping[str, str] | None = None,
    attributes: Names = (),
    toxic: Names = (),
    benign: Names = (),
    rating_threshold: float = 0,
    encoding: str = "",
) -> Annotations:
    """A dataset by name. "own" is read from `file`, which has a row a judgement.

    `columns` names its "text", "annotator" or "label" column. `attributes` are by default all its
    other columns. A label is hate if it is `toxic`, or if it reaches `rating_threshold`.
    """
    if name not in DATASETS:
        raise HatelibError(f"There is no dataset {name!r}. Choose from {', '.join(DATASETS)}.")
    if bool(file) != (name == "own"):
        raise HatelibError("Give either CULTURE_DATA or CULTURE_FILE: a file is the dataset 'own'.")
    if name == "crehate":
        return _crehate()
    source: str | Path | pd.DataFrame = file
    if name == "generated":
        source = demo.annotations()
    elif name == "popquorn":
        source, columns = sources.fetch("popquorn/raw_data.csv"), {"label": "offensiveness"}
        rating_threshold = rating_threshold or POPQUORN_THRESHOLD
    wanted = Columns(("text", "annotator", "label"), ("post",), columns or {}, keep_others=True)
    return _from_table(
        name, read_table(source, wanted, encoding), attributes, toxic, benign, rating_threshold
    )
