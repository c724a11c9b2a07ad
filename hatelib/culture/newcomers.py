"""What a new person's first few judgements are worth, beside their background."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hatelib.culture.experiment import CultureExperiment
from hatelib.culture.linear import MixedEffects
from hatelib.culture.results import interval, losses, right
from hatelib.culture.task import Task
from hatelib.errors import NothingMore

WITH, WITHOUT = "with background", "without background"


def after_meeting(task: Task, records: pd.DataFrame, known: int, most: int) -> Task:
    """A split by annotator in which each stranger's judgements of `known` posts are for training.

    Whatever `known` is, the queries are what is left once `most` posts are set aside.
    """
    theirs = records.loc[task.queries.index].sample(frac=1, random_state=task.seed)
    place = theirs.groupby("annotator")["post"].transform(lambda posts: pd.factorize(posts)[0])
    tested = theirs[place >= most].sort_index()
    told = theirs[(place < known) & theirs["annotator"].isin(tested["annotator"])].sort_index()
    return replace(
        task,
        train=pd.concat([task.train, told]),
        queries=tested[["post", "annotator"]],
        origin=task.origin._replace(dataset=f"{task.origin.dataset}, knowing {known} each"),
    )


def predictions(experiment: CultureExperiment, counts: Sequence[int]) -> pd.DataFrame:
    """Our model's answers for strangers, `WITH` and `WITHOUT` attributes, by the count `known`."""
    records, ours = experiment.data.records, MixedEffects(WITH)
    blind = replace(ours, name=WITHOUT, background=0, post_by_background=0, text_by_background=0)
    tasks = {
        (known, seed): after_meeting(
            experiment.task("annotator", seed), records, known, max(counts)
        )
        for known in counts
        for seed in experiment.seeds
    }
    if any(task.queries.empty for task in tasks.values()):
        raise NothingMore(
            f"Too few annotators judged more than {max(counts)} posts. Lower own_labels."
        )
    found = experiment.fit_each([(task, [ours, blind]) for task in tasks.values()])
    known = np.repeat([each for each, _ in tasks], [len(t.queries) for t in tasks.values()])
    return found.assign(known=np.tile(known, 2))


def curves(predictions: pd.DataFrame) -> pd.DataFrame:
    """Accuracy and log loss, as a `level` and as a paired `gain` on knowing nothing of a person.

    `background` is the paired gain from the attributes alone. Intervals resample annotators.
    """
    rows, table = predictions.set_index(["model", "known", "seed", "record"]).sort_index(), []
    units = rows.loc[WITHOUT].loc[predictions["known"].min()].reset_index()
    for metric, outcome in (("accuracy", right(rows)), ("log_loss", losses(rows))):
        each = {key: part.to_numpy() for key, part in outcome.groupby(["model", "known"])}
        for (model, known), values in each.items():
            kinds = {"level": values, "gain": values - each[WITHOUT, predictions["known"].min()]}
            if model == WITH:
                kinds["background"] = values - each[WITHOUT, known]
            table += [
                (metric, kind, model, known, *interval(units, pd.Series(found), "annotator"))
                for kind, found in kinds.items()
            ]
    columns = ["metric", "kind", "model", "known", "value", "low", "high", "n"]
    return pd.DataFrame(table, columns=columns)


def _judgements_to_save(saved: Any, own: pd.Series) -> np.ndarray:
    """How many judgements save this much log loss, given the change that each count makes."""
    return np.asarray(np.interp(saved, (-own).cummax(), own.index, left=0, right=np.inf))


def worth(curves: pd.DataFrame) -> pd.Series:
    """How many judgements lower the log loss as far as a background does, by interpolation.

    `low` and `high` are the same for the ends of the background's interval. Infinity stands for
    more judgements than were tried.
    """
    gains = curves.query("metric == 'log_loss' and kind == 'gain'").set_index(["model", "known"])
    own, background = gains.loc[WITHOUT]["value"], gains.loc[WITH].iloc[0]
    saved = -background[["value", "high", "low"]].to_numpy(float)
    return pd.Series(_judgements_to_save(saved, own), ["value", "low", "high"])


def worth_by_split(predictions: pd.DataFrame) -> pd.Series:
    """The `value` of `worth`, as each split alone would give it."""
    found = {}
    for seed, rows in predictions.groupby("seed"):
        loss = losses(rows).groupby([rows["model"], rows["known"]]).mean()
        change = loss - loss[WITHOUT].iloc[0]
        found[seed] = float(_judgements_to_save(-change[WITH].iloc[0], change[WITHOUT]))
    return pd.Series(found)
