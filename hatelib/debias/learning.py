"""Whether a model has learnt anything. One that has not can show a gap of zero, and seem fair."""

import pandas as pd

from hatelib.data.labels import Scheme
from hatelib.metrics import auc


def failure_to_learn(validation: pd.DataFrame, scheme: Scheme) -> str:
    """What shows that a model has learnt nothing, as the end of a sentence, or "" if nothing does.

    The rows say whether each text is `toxic`, and have the model's `prediction` and `toxic_score`.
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
