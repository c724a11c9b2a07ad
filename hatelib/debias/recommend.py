"""Choosing a method inside each fold, by cross-validation on the rows that it does not test."""

from collections.abc import Mapping, Sequence

import pandas as pd
from scipy.stats import binom

from hatelib.data.labels import Scheme
from hatelib.data.sampling import make_splits
from hatelib.debias.experiment import Experiment, Run
from hatelib.debias.method import Method
from hatelib.debias.papers import TOLERANCE, Baseline
from hatelib.debias.results import flags_at_recall
from hatelib.debias.thresholds import GlobalThreshold
from hatelib.debias.trainer import summarise

INNER_FOLDS, SEEDS = 2, 3
CONTROLS = {"overall": ["fold"], "by_group": ["fold", "dialect"]}


def spend_recall(experiment: Experiment, methods: Sequence[Method], points: float) -> list[Run]:
    """Each fold's method, with a threshold `points` under the baseline's validation recall."""
    recalls = [run.validation_scores["toxic_recall"] for run in experiment.runs(Baseline())]
    return [
        experiment.run(GlobalThreshold(recall - points / 100, method), fold=fold)
        for fold, (method, recall) in enumerate(zip(methods, recalls, strict=True))
    ]


def inside(experiment: Experiment, fold: int) -> Experiment:
    """An experiment whose folds divide up one fold's training and validation rows."""
    rest = experiment.corpus.tweets.drop(experiment.rows("test", fold).index)
    splits = make_splits(rest, INNER_FOLDS, experiment.profile.seed)
    return experiment.variant(f"inside fold {fold}", splits=splits)


def contest(
    experiment: Experiment, candidates: Mapping[str, Method], fold: int, seeds: int = SEEDS
) -> pd.DataFrame:
    """`judge` some methods on all the rows that a fold does not test."""
    inner, first = inside(experiment, fold), experiment.profile.seed
    inner.spread(candidates.values())
    baselines = [
        inner.with_seed(seed).predictions(Baseline()) for seed in range(first, first + seeds)
    ]
    rivals = {name: inner.predictions(method) for name, method in candidates.items()}
    return judge(baselines, rivals, experiment.corpus.scheme, experiment.corpus.groups)


def judge(
    baselines: Sequence[pd.DataFrame],
    rivals: Mapping[str, pd.DataFrame],
    scheme: Scheme,
    groups: tuple[str, str],
) -> pd.DataFrame:
    """Set each rival's predictions beside those of the baseline under several seeds.

    Under each `control`, every model is moved to the first baseline's recall. `lead` is how much
    less benign AAE a rival flags than the baselines do on average, and `spread` is how far apart
    they are. It `wins` if the lead is larger than the spread and than chance, by a sign test that
    is corrected for the number of rivals, at no cost to benign WAE or to macro-F1.
    """
    reference, rows = baselines[0], []
    caught = reference["prediction"].isin(scheme.toxic)
    aae, wae = (reference["dialect"].eq(group) & ~reference["toxic"] for group in groups)
    least_f1 = summarise(reference, scheme, groups)["macro_f1"] - TOLERANCE
    for control, by in CONTROLS.items():
        theirs = pd.concat([flags_at_recall(e, caught, by, scheme) for e in baselines], axis=1)
        rates, others = theirs[aae].mean(), theirs[wae].mean()
        for name, predictions in rivals.items():
            ours = flags_at_recall(predictions, caught, by, scheme)
            spared, added = (theirs[0] > ours)[aae].sum(), (theirs[0] < ours)[aae].sum()
            rows.append(
                {
                    "method": name,
                    "control": control,
                    "lead": rates.mean() - ours[aae].mean(),
                    "spread": rates.max() - rates.min(),
                    "chance": min(1, binom.cdf(added, spared + added, 0.5) * len(rivals)),
                    "harmless": ours[wae].mean() <= others.mean() + others.max() - others.min()
                    and summarise(predictions, scheme, groups)["macro_f1"] >= least_f1,
                    "n": aae.sum(),
                }
            )
    table = pd.DataFrame(rows)
    return table.assign(wins=table.eval("lead > spread and chance < 0.05 and harmless"))


def winner(table: pd.DataFrame) -> str:
    """The method that wins under both controls, by the most, or else "baseline"."""
    both = table.groupby("method").agg(wins=("wins", "all"), lead=("lead", "min"))
    return str(both.query("wins")["lead"].idxmax()) if both["wins"].any() else "baseline"
