"""The study's headline figures, by which one run of it is compared with another."""

import pandas as pd

from hatelib.display.names import words
from hatelib.metrics.tidy import pick
from hatelib.workspace import Workspace

_METHODS = ("baseline", "xia", "xia_last", "beutel", "benign_cost_6", "global_threshold")
_MEASURES = {
    ("AAE", "toxic_fpr"): "harmless AAE flagged",
    ("WAE", "toxic_fpr"): "harmless WAE flagged",
    ("all", "toxic_recall"): "toxic caught",
}
_MODELS = {"culture_mf": "Culture paper's model", "id_logistic": "Two ids", "mixed_effects": "Ours"}


def headlines(workspace: Workspace) -> pd.DataFrame:
    """Each `figure`'s `value`, from whichever of the tables of results are there."""
    rows = []
    if (dialect := workspace.read_result("mitigation_results")) is not None:
        pooled = pick(dialect, corpus="davidson", fold="all", method=list(_METHODS))
        rows += [
            (
                f"{words(row['method'], 'method')}: {_MEASURES[row['group'], row['metric']]}",
                row["value"],
            )
            for _, row in pooled.iterrows()
            if (row["group"], row["metric"]) in _MEASURES
        ]
    if (culture := workspace.read_result("culture_results")) is not None:
        scores = pick(culture, dataset="crehate", metric="accuracy", model=list(_MODELS))
        scores = pick(scores, protocol=["annotation", "post"])
        means = scores.groupby(["model", "protocol"], sort=False)["value"].mean()
        rows += [(f"{_MODELS[m]}: accuracy by {by}", value) for (m, by), value in means.items()]
    return pd.DataFrame(rows, columns=["figure", "value"])


def compare(ours: pd.DataFrame, published: pd.DataFrame) -> str:
    """Two tables of `headlines` side by side in per cent, and their largest difference."""
    both = {"published": published, "this run": ours}
    table = 100 * pd.DataFrame({k: each.set_index("figure")["value"] for k, each in both.items()})
    table = table.assign(difference=table["this run"] - table["published"]).rename_axis(None)
    if (distance := table["difference"].abs().dropna()).empty:
        return "This run has no headline figure to compare with the published ones."
    return (
        f"{table.to_string(float_format='{:z.1f}'.format, na_rep='')}\n"
        f"This run's headline figures are within {distance.max():.1f} points of the published "
        f'ones. The furthest is "{distance.idxmax()}".'
    )
