"""The methods that notebooks 09 and 10 compare, and their tables."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from hatelib.debias.experiment import Experiment, Run
from hatelib.debias.papers import Baseline
from hatelib.debias.thresholds import GlobalThreshold
from hatelib.display.names import words
from hatelib.errors import NotTrained
from hatelib.metrics import point_metrics
from hatelib.metrics.tidy import pick, wide
from hatelib.papers.repeats import pooled

Groups = tuple[str, str]


def listed(methods: Iterable[str]) -> str:
    """Some methods' names in a sentence."""
    return "; ".join(words(each, "method") for each in methods) or "none"


def stricter(experiment: Experiment, fold: int, points: float) -> Run:
    """The baseline, with the threshold that gives up `points` of its validation recall."""
    recall = experiment.run(Baseline(), fold=fold).validation_scores["toxic_recall"]
    return experiment.run(GlobalThreshold(recall - points / 100), fold=fold)


def stricter_by_seed(experiments: Iterable[Experiment], points: float) -> pd.DataFrame:
    """The `pooled` predictions of `stricter`, under each seed whose baseline has been trained."""
    tables = []
    for each in experiments:
        with suppress(NotTrained):
            runs = [stricter(each, fold, points) for fold in each.folds]
            tables.append(pooled(runs, GlobalThreshold.name, each.profile.seed))
    return pd.concat(tables)


def summary(effects: pd.DataFrame, groups: Groups, by: str | list[str] = "method") -> pd.DataFrame:
    """Each model's own rates from a table of `effects`, without their intervals."""
    own = pick(effects, control="none", side="method").drop(columns=["low", "high"])
    rows = [
        pick(own, metric="toxic_fpr", group=[*groups, "gap"]),
        pick(own, metric="ratio").assign(value=lambda rows: rows["value"] / 100, group=""),
        pick(own, metric="toxic_recall", group=list(groups)),
        pick(own, metric="macro_f1").assign(group=""),
    ]
    table = wide(pd.concat(rows), by, ["metric", "group"])
    table["Seeds", ""] = own.groupby(by)["seeds"].first()
    table.attrs = {"unit": "In per cent, except the ratio."}
    return table


def frontier(experiment: Experiment, table: pd.DataFrame) -> pd.DataFrame:
    """Each method's recall against the first group's FPR, and the baseline's at any threshold."""
    scheme, groups = experiment.corpus.scheme, experiment.corpus.groups
    axes = {"x_": (groups[0], "toxic_fpr"), "": ("all", "toxic_recall")}
    x, y = (
        pick(table, fold="all", group=group, metric=metric)
        .set_index("method")[["value", "low", "high"]]
        .add_prefix(prefix)
        for prefix, (group, metric) in axes.items()
    )
    curve = []
    for recall in np.linspace(y["value"].min() - 0.002, min(1, y["value"].max() + 0.002), 12):
        rows = experiment.predictions(GlobalThreshold(recall))
        scores = point_metrics(
            rows["label"], rows["prediction"], group=rows["dialect"], scheme=scheme, groups=groups
        )
        curve.append({f"{prefix}value": scores[key] for prefix, key in axes.items()})
    line = pd.DataFrame(curve).assign(method="Baseline, at any threshold")
    return pd.concat([x.join(y).reset_index(), line])
