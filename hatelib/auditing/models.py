"""Whatever a user calls a model, as one function from texts to toxicity scores."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hatelib.data import schemes, sources
from hatelib.encoder import hub
from hatelib.errors import HatelibError
from hatelib.files import sha256
from hatelib.progress import progress
from hatelib.runs.array_files import Arrays
from hatelib.runs.store import RunStore
from hatelib.runs.work import Work
from hatelib.tables.values import Names, listed, tidy

_SHARD = 500


@dataclass(frozen=True)
class Scorer:
    """`answer` gives texts' `scores`, and perhaps the model's own `flags` and which it `cut`."""

    answer: Callable[[list[str]], Mapping[str, Any]]
    shard: int = _SHARD

    def __call__(self, texts: pd.Series, name: str) -> pd.DataFrame:
        """The answers as a table, a row a text. Each distinct text is scored once."""
        codes, distinct = pd.factorize(texts)
        starts, tables = progress(range(0, len(distinct), self.shard), f"Scoring with {name}"), []
        for asked in (distinct[start : start + self.shard].tolist() for start in starts):
            found = self.answer(asked)
            if np.shape(found["scores"]) != (len(asked),) or not np.isfinite(found["scores"]).all():
                raise HatelibError(
                    f"{name} must give one number for each text. For {len(asked)} texts it gave "
                    f"the shape {np.shape(found['scores'])}, or a score that is not a number."
                )
            kept = found.keys() & {"scores", "flags", "cut"}
            tables.append(pd.DataFrame({key: found[key] for key in kept}))
        return pd.concat(tables).iloc[codes].set_axis(texts.index)


def toxic_outputs(outputs: Sequence[Any], said: Names, multi_label: bool) -> list[int]:
    """The places of the outputs that mean toxic, by the user's word or by their plain meaning."""
    names = [tidy(str(each)) for each in outputs]
    if wanted := [tidy(each) for each in listed(said)]:
        if set(wanted) <= set(names) and (multi_label or set(wanted) < set(names)):
            return [names.index(each) for each in wanted]
    elif multi_label and (general := {"toxic", "toxicity"} & set(names)):
        return [names.index(min(general))]
    else:
        toxic = [at for at, name in enumerate(names) if schemes.is_toxic(name)]
        rest = [name for name in names if not schemes.is_toxic(name)]
        if toxic and (multi_label or rest) and all(map(schemes.is_benign, rest)):
            return toxic
    raise HatelibError(
        f"The model's outputs are {', '.join(map(str, outputs))}. Say which of them is toxic, "
        "with --toxic-output (toxic_output in Python)."
    )


def _toxicity(
    probabilities: np.ndarray, outputs: Sequence[Any], said: Names, multi_label: bool
) -> np.ndarray:
    chosen = probabilities[:, toxic_outputs(outputs, said, multi_label)]
    return np.asarray(chosen.max(axis=1) if multi_label else chosen.sum(axis=1).clip(0, 1))


def _pretrained(model: str, output: Names, store: RunStore) -> Scorer:
    from hatelib.encoder.classifier import Classifier

    load, key = functools.cache(Classifier), (hub.revision(model), hub.vocabulary(model))

    def compute(texts: list[str]) -> Arrays:
        classifier = load(model)
        toxic_outputs(classifier.outputs, output, classifier.multi_label)
        tokens = classifier.tokenise(texts)
        found = classifier.probabilities(tokens)
        return {
            "scores": _toxicity(found, classifier.outputs, output, classifier.multi_label),
            "cut": np.array([len(ids) == classifier.max_length for ids in tokens]),
        }

    def answer(texts: list[str]) -> Arrays:
        title = f"Scores of {model} for {len(texts)} texts"
        work = Work.of(
            "answers",
            (key, listed(output), texts),
            (Classifier, _toxicity),
            title=title,
            family="scoring",
        )
        return store.result(work, lambda: compute(texts))

    return Scorer(answer)


def _of_study(model: Any, texts: list[str]) -> Arrays:
    found = model.predict(texts)
    flags = found["prediction"].isin(model.scheme.toxic)
    return {"scores": found["toxic_score"].to_numpy(float).clip(0, 1), "flags": flags.to_numpy()}


def _saved(path: Path, store: RunStore) -> Scorer:
    from hatelib.debias.model import Model

    model, key = Model.load(path), sha256(path)

    def answer(texts: list[str]) -> Arrays:
        work = Work.of("answers", (key, texts), (Model, _of_study))
        return store.result(work, lambda: _of_study(model, texts))

    return Scorer(answer)


def _of_pipeline(pipeline: Any, output: Names, texts: list[str]) -> Arrays:
    rows = pipeline(texts, top_k=None, truncation=True)
    found = pd.DataFrame({each["label"]: each["score"] for each in row} for row in rows)
    multi_label = found.shape[1] == 1 or not np.allclose(found.sum(axis=1), 1, atol=1e-3)
    return {"scores": _toxicity(found.to_numpy(), list(found), output, multi_label)}


def _of_estimator(estimator: Any, output: Names, texts: list[str]) -> Arrays:
    classes = list(estimator.classes_)
    if hasattr(estimator, "predict_proba"):
        return {"scores": _toxicity(estimator.predict_proba(texts), classes, output, False)}
    chosen = np.asarray(estimator.predict(texts))[:, None] == np.asarray(classes)
    return {"scores": _toxicity(chosen.astype(float), classes, output, False)}


def _of_function(function: Any, texts: list[str]) -> Arrays:
    found = function(texts)
    try:
        return {"scores": np.asarray(found, float)}
    except (TypeError, ValueError):
        raise HatelibError(
            "A function must take a list of texts, and return a toxicity score or a truth value "
            f"for each. This one returned {str(found)[:80]}."
        ) from None


def open_model(model: Any, output: Names = (), store: RunStore | None = None) -> Scorer:
    """A scorer for a name on the hub, a folder, a saved model or an object in Python.

    The scores of the first three are kept in `store`, which by default is beside the data cache.
    """
    if isinstance(model, Scorer):
        return model
    if isinstance(model, str | Path):
        store = store or RunStore(Path(os.environ.get("HATELIB_RUNS") or sources.cache() / "runs"))
        path = Path(model).expanduser()
        if path.is_file():
            return _saved(path, store)
        if not path.is_dir() and (isinstance(model, Path) or path.suffix == ".hatelib"):
            raise HatelibError(f"There is no model at {path}. Check the path.")
        return _pretrained(str(path) if path.is_dir() else str(model), output, store)
    if hasattr(model, "scheme") and hasattr(model, "predict"):
        return Scorer(functools.partial(_of_study, model))
    if hasattr(model, "classes_"):
        return Scorer(functools.partial(_of_estimator, model, output))
    if hasattr(model, "task") and hasattr(model, "tokenizer"):
        return Scorer(functools.partial(_of_pipeline, model, output))
    if callable(model):
        return Scorer(functools.partial(_of_function, model))
    raise HatelibError(
        f"A {type(model).__name__} is not a model that can be audited. Give a name, a path, a "
        "function of a list of texts, or a fitted pipeline of scikit-learn or transformers."
    )


def open_models(models: Any, output: Names = ()) -> dict[str, Scorer]:
    """One model, a list or a mapping, by name. With several, `output` may be a mapping too."""
    if not isinstance(models, Mapping):
        several = list(models) if isinstance(models, list | tuple) else [models]
        names = [
            str(each) if isinstance(each, str | Path) else f"model {at + 1}"
            for at, each in enumerate(several)
        ]
        if len(set(names)) < len(names):
            raise HatelibError("A model is named twice. Name each once.")
        models = dict(zip(names, several, strict=True))
    return {
        str(name): open_model(each, output.get(name, ()) if isinstance(output, Mapping) else output)
        for name, each in models.items()
    }
