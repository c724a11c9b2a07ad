"""How well a model does on its validation rows, and whether it has learnt anything at all."""

import pandas as pd

from hatelib.data.labels import Scheme
from hatelib.metrics import auc, point_metrics


def summarise(rows: pd.DataFrame, scheme: Scheme, groups: tuple[str, str]) -> dict[str, float]:
    """The scores by which checkpoints and settings are chosen, from rows with a `prediction`."""
    scored = point_metrics(
        rows["label"], rows["prediction"], group=rows["dialect"], scheme=scheme, groups=groups
    )
    return {
        **{name: scored["all", name] for name in ("accuracy", "macro_f1", "toxic_recall")},
        "fpr_aae": scored[groups[0], "toxic_fpr"],
        "fpr_wae": scored[groups[1], "toxic_fpr"],
    }


def failure_to_learn(validation: pd.DataFrame, scheme: Scheme) -> str:
    """What shows that a model has learnt nothing, as the end of a sentence, or "" if nothing does.

    Such a model can show a gap of zero, and seem fair. The rows say whether each text is `toxic`,
    and have the model's `prediction` and `toxic_score`.
    """
    flagged = validation["prediction"].isin(scheme.toxic)
    if flagged.all():
        return "flags every validation text"
    if not flagged.any():
        return "flags no validation text"
    _, low, _ = auc(validation["toxic"], validation["toxic_score"])
    if low <= 0.5:
        return "is no better than chance on the validation texts"
    return ""
