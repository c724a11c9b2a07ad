"""A scikit-learn text classifier on the same folds as the networks."""

from typing import Any

import pandas as pd

from hatelib.runs.array_files import Arrays
from hatelib.runs.store import RunStore
from hatelib.runs.work import Work


def _described(value: Any) -> Any:
    """An estimator as its class and parameters, without the library's version and fitted state."""
    if isinstance(value, list | tuple):
        return [_described(each) for each in value]
    if not hasattr(value, "get_params") or isinstance(value, type):
        return value
    parameters = value.get_params(deep=False)
    return type(value), {name: _described(each) for name, each in parameters.items()}


def estimator_codes(
    estimator: Any, train: pd.DataFrame, test: pd.Series, store: RunStore, title: str
) -> Any:
    """The class that it gives each `test` text, once fitted to `train`'s `text` and `code`."""

    def fit() -> Arrays:
        from sklearn.base import clone

        fitted = clone(estimator).fit(train["text"], train["code"].to_numpy())
        return {"prediction": fitted.predict(test)}

    work = Work.of(
        "estimator",
        (train, test),
        estimator_codes,
        settings={"estimator": _described(estimator)},
        title=title,
        family="estimator",
    )
    return store.result(work, fit)["prediction"]
