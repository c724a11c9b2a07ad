"""The culture study's data: who judged which post, how, and from what background."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hatelib.data import demo, sources
from hatelib.data.cleaning import clean, decode
from hatelib.data.judgements import hate_labels, read_attributes, read_judgements
from hatelib.data.table_store import TableStore
from hatelib.errors import HatelibError
from hatelib.tables import values
from hatelib.tables.values import Names

__all__ = ["Annotations", "load_annotations"]

DATASETS = ("crehate", "popquorn", "own", "generated")
POPQUORN_THRESHOLD = 3
_LEAST = 20
_NO_ATTRIBUTE = "no attribute"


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

    @property
    def has_attributes(self) -> bool:
        """If not, `annotators` has one column, in which everyone is alike."""
        return list(self.annotators) != [_NO_ATTRIBUTE]

    @property
    def protocols(self) -> list[str]:
        """The ways in which it can be split: by annotator only if there are enough of them."""
        if len(self.annotators) < _LEAST:
            return ["annotation", "post"]
        return ["annotation", "post", "annotator"]

    def equals(self, other: "Annotations") -> bool:
        """Whether another has the same name, judgements, texts and annotators."""
        same_tables = self.records.equals(other.records) and self.annotators.equals(
            other.annotators
        )
        return same_tables and (self.name, self.texts) == (other.name, other.texts)

    def save(self, workspace: TableStore) -> None:
        """Hand the data on to readers' own notebooks."""
        workspace.save("culture_records", self.records, dataset=self.name)
        workspace.save("culture_posts", pd.DataFrame({"text": self.texts}))
        workspace.save("culture_annotators", self.annotators)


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
    if attributes.columns.empty:
        attributes = attributes.assign(**{_NO_ATTRIBUTE: "everyone"})
        notes.append("There are no attributes, so nothing can be said of backgrounds.")
    if len(people) < _LEAST:
        notes.append(f"With under {_LEAST} annotators, none can be held out as a stranger.")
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
                "List the columns that are, as in PARAMS='attributes=gender,age', or say none."
            )
    if changed := answers.nunique().gt(1).any(axis=1).sum():
        notes.append(
            f"{changed} annotator(s) gave two answers for an attribute; the first is used."
        )
    if len(texts) < _LEAST or len(people) < 2 or rows["label"].nunique() < 2:
        raise HatelibError(
            f"The data has {len(texts)} posts, {len(people)} annotators and "
            f"{rows['label'].nunique()} label(s). Splitting it needs at least {_LEAST} posts, "
            "two annotators and both labels."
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
    answers = sure.drop(columns=["ID", "annotator_id", "annotation"])
    # The data gives codes and no key to them, and the culture paper only says that they are levels.
    answers["education"] = answers["education"].str.replace(r"(\d)\.0", r"level \1", regex=True)
    return build("crehate", rows, answers, notes)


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
    skip: Names = (),
    text_file: str | Path = "",
    annotator_file: str | Path = "",
) -> Annotations:
    """A dataset by name. "own" is read from `file`, which has a row a judgement.

    `columns` names its "text", "annotator", "label" or "post" column. `attributes` are by default
    all its other columns. A label is hate if it is `toxic`, or if it reaches `rating_threshold`,
    and those in `skip` are left out. Texts and attributes may be in side tables, joined by id.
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
    table = read_judgements(source, columns or {}, text_file, encoding)
    label = hate_labels(table, toxic, benign, rating_threshold, skip)
    table.rows = table.rows.loc[label.index]
    answers = read_attributes(table, attributes, annotator_file, columns or {}, encoding)
    return build(name, table.rows.assign(label=label), answers, table.notes)
