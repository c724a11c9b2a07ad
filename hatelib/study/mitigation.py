"""The tables of notebooks 09 and 10: the methods side by side, and the two targets."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from hatelib.debias.experiment import Experiment, Run, pool
from hatelib.debias.results import Results
from hatelib.debias.thresholds import GlobalThreshold
from hatelib.metrics import point_metrics
from hatelib.metrics.tidy import pick, wide
from hatelib.notebook.names import words

Groups = tuple[str, str]


def listed(methods: Iterable[str]) -> str:
    """Some methods' names in a sentence."""
    return "; ".join(words(each, "method") for each in methods) or "none"


def advice(winners: Sequence[str]) -> str:
    """The recommendation, from each fold's choice."""
    if set(winners) == {"baseline"}:
        return "No method wins in any fold, so the recommendation is the threshold."
    if len(set(winners)) == 1:
        return f"Every fold chooses the same, so the recommendation is: {listed(winners[:1])}."
    chosen = listed("global_threshold" if each == "baseline" else each for each in winners)
    return f"The folds disagree ({chosen}), so the recommendation is the threshold."


def leads(choice: pd.DataFrame) -> pd.DataFrame:
    """The folds' contests in one table, with the spread between seeds as its last row."""
    text = choice["lead"].map(lambda lead: f"{100 * lead:+z.1f}") + choice["wins"].map(
        {True: " ★", False: ""}
    )
    spread = choice["spread"].map(lambda each: f"{100 * each:.1f}")
    rows = pd.concat(
        [choice.assign(text=text), choice.assign(text=spread, method="(spread between seeds)")]
    )
    rows["fold"] = "fold " + rows["fold"].astype(str)
    table = rows.pivot_table("text", "method", ["control", "fold"], "first", sort=False)
    return table[sorted(table.columns, key=lambda each: each[0] != "overall")]


def results(experiment: Experiment, runs: Mapping[str, Sequence[Run]]) -> Results:
    """The pooled test predictions of some named runs, ready to be scored."""
    pooled = (pool([run.test for run in each], name) for name, each in runs.items())
    return Results(experiment.corpus, pd.concat(pooled))


def summary(table: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """The measures that we set out to move, and those that we must not."""
    pooled = pick(table, fold="all")
    flagged = pick(pooled, metric="toxic_fpr", group=[*groups, "gap"])
    caught = pick(pooled, metric="toxic_recall", group=[*groups, "all"])
    f1 = pick(pooled, metric="macro_f1", group="all")
    return wide(pd.concat([flagged, caught, f1]), "method", ["metric", "group"])


def frontier(experiment: Experiment, table: pd.DataFrame, same_as_threshold: bool) -> pd.DataFrame:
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
    points = x.join(y).drop(["recommended"] if same_as_threshold else []).reset_index()
    return pd.concat([points, pd.DataFrame(curve).assign(method="Baseline, at any threshold")])


def against_controls(scored: Results, methods: Sequence[str]) -> pd.DataFrame:
    """Each method minus the baseline: as it is, at equal recall, and at that in each group."""
    tables = [pick(scored.changes(), method=list(methods)).assign(control="none")]
    controls = {"overall": scored.against_threshold, "by_group": scored.against_group_thresholds}
    for name, control in controls.items():
        tables += [control(method=each).assign(control=name) for each in methods]
    return pd.concat(tables)[["method", "control", "group", "metric", "value", "low", "high"]]


def target(table: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """The five parts of the first target, and whether the recommended method meets each."""
    values = pick(table, fold="all").set_index(["method", "group", "metric"])["value"].sort_index()
    ours, base = values.loc["recommended"], values.loc["baseline"]
    first, second = ((group, "toxic_fpr") for group in groups)
    recall = "all", "toxic_recall"
    parts = [
        (f"Harmless {groups[0]} flagged", "at most", 0.07, ours[first]),
        ("Size of the gap", "at most", 0.04, abs(ours["gap", "toxic_fpr"])),
        (f"Harmless {groups[1]} flagged", "at most", base[second], ours[second]),
        ("Toxic texts caught", "at least", base[recall] - 0.02, ours[recall]),
        ("Macro-F1", "at least", 0.74, ours["all", "macro_f1"]),
    ]
    rows = pd.DataFrame(parts, columns=["measure", "must be", "target", "value"])
    margin = (rows["value"] - rows["target"]) * rows["must be"].map({"at most": -1, "at least": 1})
    return rows.assign(met=margin >= 0)


def pairs_target(higher: pd.DataFrame, changes: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """The second target, for each method that is in both tables. Values are in hundredths."""
    f1 = pick(changes, control="none", metric="macro_f1", group="all").set_index("method")
    names = higher.index.intersection(list(f1.index))
    table = pd.DataFrame({"marked_scored_higher": higher["value"], "macro_f1": f1["value"]}).loc[
        names
    ]
    met = table["marked_scored_higher"].between(0.4, 0.6) & table["macro_f1"].ge(-0.005)
    for group in groups:
        flags = pick(changes, control="overall", metric="toxic_fpr", group=group).set_index(
            "method"
        )
        table[f"harmless {group} flagged, at equal recall"] = flags["value"]
        met &= flags["low"].loc[names].le(0)
    return (100 * table).assign(met=met)
