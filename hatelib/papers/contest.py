"""The culture study's contest: every model gets the same number of tries on validation rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from hatelib.culture.experiment import CultureExperiment
from hatelib.culture.factorisation import Factoriser
from hatelib.culture.linear import IdLogistic, Majority, MixedEffects, TextOnly
from hatelib.culture.paper_model import CultureMF
from hatelib.culture.results import losses
from hatelib.culture.task import CultureModel
from hatelib.culture.tuning import Tuned

# The four settings that the paper's model tries, each as (the decay of the text, that of q).
_DECAYS = ((1e-5, 0.1), (3e-4, 0.03), (1e-3, 0.01), (5e-3, 0.003))
# The four settings that our model tries, each as (the spread of `text`, that of `spelling`).
_OURS = ((0.35, 0.5), (0.35, 1.0), (0.75, 0.5), (0.75, 1.0))


def by_descent(factoriser: Factoriser) -> Factoriser:
    """A factoriser that uses gradient descent, at the rate in the paper's Appendix A.3."""
    return replace(factoriser, rate=0.01, start="random", sweeps=300)


def matrices(
    dimensions: int, penalty: float, largest: int, profile: str = "standard"
) -> dict[tuple[str, str], CultureMF]:
    """The paper's model under each reading of its matrix: the term frequency, and the cells."""
    solver = Factoriser(dimensions, penalty)
    if profile == "paper":
        solver = by_descent(solver)
    model = CultureMF(max_subset_size=largest, components=512, text_decay=1e-3, q_decay=0.01)
    return {
        (tf, cells): replace(model, tf=tf, factoriser=replace(solver, cells=cells))
        for tf in ("share", "count")
        for cells in ("observed", "all")
    }


def reading_losses(
    experiment: CultureExperiment, readings: Mapping[tuple[str, str], CultureMF]
) -> pd.Series:
    """Each reading's log loss on the first split's validation rows."""
    rows = {
        reading: experiment.run(model, "annotation", experiment.seeds[0], "validation")
        for reading, model in readings.items()
    }
    return pd.Series({reading: losses(each).mean() for reading, each in rows.items()}, name="loss")


def best_reading(
    experiment: CultureExperiment, dimensions: int, penalty: float, largest: int
) -> CultureMF | None:
    """The paper's model as notebook 06 chooses it. Data with no attributes has none."""
    if not experiment.data.has_attributes:
        return None
    readings = matrices(dimensions, penalty, largest, experiment.profile.name)
    return readings[reading_losses(experiment, readings).idxmin()]


def tuned_paper_model(model: CultureMF) -> Tuned:
    """The paper's model, with as much of the text as its rivals get, at four weight decays."""
    decays = ({"text_decay": text, "q_decay": q} for text, q in _DECAYS)
    return Tuned.over(replace(model, components=512), *decays)


def tuned_mixed_effects() -> Tuned:
    """Our model, at four prior spreads."""
    return Tuned.over(MixedEffects(), *({"text": a, "spelling": b} for a, b in _OURS))


def contestants(model: CultureMF | None) -> list[CultureModel]:
    """The main models. Data with no attributes has no `model` of the paper's."""
    return [
        Majority(),
        Tuned.over(TextOnly(), *({"spread": each} for each in (0.15, 0.3, 0.6, 3))),
        Tuned.over(IdLogistic(), *({"spread": each} for each in (0.5, 1, 1.4, 2))),
        *([tuned_paper_model(model)] if model else []),
        tuned_mixed_effects(),
    ]


def ablations(model: CultureMF) -> list[Tuned]:
    """The six variants in the paper's Table 2, each tuned for itself."""
    return list(map(tuned_paper_model, model.ablations()))


def as_tuned(
    experiment: CultureExperiment,
    changes: Sequence[tuple[CultureMF, dict[str, Any]]],
    seeds: Sequence[int],
) -> pd.DataFrame:
    """Predictions by annotation of models that keep each split's tuning, with one thing changed."""

    def models(seed: int) -> list[CultureModel]:
        return [
            replace(experiment.chosen(tuned_paper_model(model), "annotation", seed), **change)
            for model, change in changes
        ]

    return experiment.fit_each([(experiment.task("annotation", s), models(s)) for s in seeds])
