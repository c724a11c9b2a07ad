"""What every public method must do."""

import numpy as np
import pandas as pd
import pytest

from hatelib import debias
from hatelib.debias import Experiment, Method
from hatelib.debias.panel import Panel
from hatelib.metrics import auc
from hatelib.runs.store import RunStore

PUBLIC = [getattr(debias, name) for name in debias.__all__]
METHODS = [each() for each in PUBLIC if issubclass(each, Method) and each is not Method]
RARE = ("class_balance", "conditional_adversary", "group_dro", "leace", "reweighing")
CASES = [
    pytest.param(each, id=each.name, marks=[pytest.mark.thorough] * (each.name in RARE))
    for each in METHODS
]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pair(make_experiment, tmp_path_factory):
    """Two experiments, in the second of which every test row has another label and dialect."""
    plain = make_experiment(1200, epochs=6)
    tweets, test = plain.corpus.tweets.copy(), plain.rows("test", 0).index
    tweets.loc[test, "label"] = tweets["label"].eq("calm").map({True: "furious", False: "calm"})
    tweets.loc[test, "dialect"] = tweets["dialect"].map({"AAE": "WAE", "WAE": "AAE"})
    corpus = type(plain.corpus)("generated", tweets, plain.corpus.scheme)
    return plain, Experiment(
        corpus, plain.splits, plain.profile, RunStore(tmp_path_factory.mktemp("b"))
    )


@pytest.mark.parametrize("method", CASES)
def test_a_method_learns_repeatably_and_reads_nothing_of_the_test_rows(pair, method, capsys):
    run, altered = (each.run(method) for each in pair)
    assert run.test.index.equals(pair[0].rows("test", 0).index)
    assert run.test[["toxic_score", "adversary", "probe"]].stack().between(0, 1 + 1e-6).all()
    assert run.test["prediction"].isin(pair[0].corpus.scheme.classes).all()
    assert auc(run.test["toxic"], run.test["toxic_score"])[1] > 0.55

    same = ["toxic_score", "adversary", "probe"]
    pd.testing.assert_frame_equal(run.test[same], altered.test[same], check_exact=True)
    assert run.test["prediction"].equals(altered.test["prediction"]) != method.needs_dialect

    capsys.readouterr()
    pd.testing.assert_frame_equal(pair[0].run(method).test, run.test)
    assert "Trained" not in capsys.readouterr().err


def test_a_panel_answers_as_the_runs_did(pair):
    experiment, blind = pair[0], {each.name: each for each in METHODS if not each.needs_dialect}
    chosen = {name: blind[name] for name in ("baseline", "guessed_dialect", "global_threshold")}
    answers = Panel(experiment, chosen).ask(
        experiment.corpus.tweets["raw"][experiment.rows("test", 0).index]
    )
    for name, rows in answers.groupby("method"):
        test = experiment.run(chosen[name]).test
        np.testing.assert_allclose(rows["toxic_score"], test["toxic_score"], atol=1e-5)
        assert rows["prediction"].equals(test["prediction"])
