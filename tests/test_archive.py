"""Published runs: what they keep, and when they stand in for training."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from hatelib.culture import CultureMF, Factoriser, Majority
from hatelib.errors import HatelibError, NotTrained
from hatelib.execute import publishing
from hatelib.papers.headlines import compare
from hatelib.runs import archive
from hatelib.runs.archive import Archive, catalogue
from hatelib.runs.naming import RunName
from hatelib.runs.rounding import from_steps, to_steps
from hatelib.runs.store import RunStore
from hatelib.runs.versions import TRAINING_VERSIONS
from hatelib.runs.work import Work

NAME = RunName("culture", "stem", {"rate": 1})
WORK = Work("dialect", "A run", "key", NAME, frozenset({"accepted"}), yours=False)
EDITED = replace(WORK, key="edited", code=frozenset({"edited"}))
OTHER = replace(WORK, key="other", name=replace(NAME, stem="other"))


@given(st.integers(0, 999), st.integers(2, 4), st.sampled_from([0.01, 1, 30]))
def test_rounding_keeps_every_decision_and_moves_no_probability_far(seed, classes, spread):
    scores = softmax(np.random.default_rng(seed).normal(0, spread, (200, classes)), axis=1)
    again, column = from_steps(to_steps(scores)), from_steps(to_steps(scores[:, 0]))
    assert (again.argmax(axis=1) == scores.argmax(axis=1)).all()
    assert ((column > 0.5) == (scores[:, 0] > 0.5)).all()
    assert max(np.abs(again - scores).max(), np.abs(column - scores[:, 0]).max()) < 0.015


def stem(model, data=1):
    return RunName.of("culture", data, {"model": model}).stem


def test_a_name_follows_the_data_the_method_and_every_setting():
    namesake = type("Majority", (Majority,), {})()  # A user's class, named like one of hatelib's.
    models = [CultureMF(), CultureMF(share=0.5), CultureMF(factoriser=Factoriser(8)), Majority()]
    stems = [*map(stem, models), stem(CultureMF(), data=2), stem(namesake)]
    assert len(set(stems)) == len(stems)
    assert stem(CultureMF(share=1, components=np.int64(128))) == stem(CultureMF())


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Ask a machine for a run. Another has published 0.2, and training gives `trained`."""
    monkeypatch.setattr(archive, "commit", lambda: "abc1234")
    monkeypatch.setattr(archive, "is_accepted", lambda code: code == WORK.code)
    monkeypatch.setitem(TRAINING_VERSIONS, "culture", 1)

    def ask(mode, work=WORK, trained=0.7, machine="reader", trains=True, long=False):
        said = []
        runs = Archive(tmp_path / "runs", mode, said.append, long=long)
        arrays = {"scores": np.array([trained]), "weight_0000": np.ones(3)}
        found = RunStore(tmp_path / machine, runs, trains).result(work, lambda: arrays, "weight_")
        return round(found["scores"].item(), 1), " ".join(said)

    ask("refresh", trained=0.2, machine="author")
    return ask


def test_a_published_run_spares_training_and_says_so(ask, tmp_path):
    for mode in ("unless-stored", "prefer"):
        value, said = ask(mode)
        assert (value, said.startswith("These results use published runs")) == (0.2, True)
    assert not (tmp_path / "reader").exists()
    assert sorted(np.load(*tmp_path.glob("runs/*/*"))) == ["about", "format_version", "scores"]
    listed = catalogue(tmp_path / "runs")[["run", "version", "commit"]]
    assert listed.to_numpy().tolist() == [["A run", 1, "abc1234"]]


def test_make_all_trains_and_only_make_figures_prefers_the_published_run_after_that(ask):
    assert [ask(mode)[0] for mode in ("ignore", "unless-stored", "prefer")] == [0.7, 0.7, 0.2]


def test_code_that_is_not_accepted_trains_or_warns_and_cannot_publish(ask):
    value, said = ask("prefer", EDITED)
    assert (value, said.startswith("**These results come from other code")) == (0.2, True)
    assert ask("unless-stored", EDITED) == ask("prefer", EDITED) == (0.7, "")
    with pytest.raises(HatelibError, match="Run `make accept`"):
        ask("refresh", EDITED)


def test_a_new_setting_keeps_a_run_and_a_changed_default_does_not(ask):
    added, changed = (
        replace(WORK, name=replace(NAME, settings=each))
        for each in ({"rate": 1, "new": 5}, {"rate": 2})
    )
    assert [ask("prefer", each)[0] for each in (added, changed)] == [0.2, 0.7]


def test_another_run_or_a_damaged_file_is_trained(ask, tmp_path):
    assert ask("prefer", OTHER) == (0.7, "")
    (path,) = tmp_path.glob("runs/*/*")
    path.write_bytes(path.read_bytes()[:-9])
    assert ask("prefer") == (0.7, "")


def test_a_long_run_is_trained_only_on_request(ask):
    with pytest.raises(NotTrained, match="is a long run"):
        ask("prefer", OTHER, trains=False, long=True)
    assert ask("extend", OTHER, trained=0.4, machine="author", long=True)[0] == 0.4
    assert ask("prefer", OTHER, trains=False, long=True)[0] == 0.4


def test_a_new_version_outdates_standard_runs_and_keeps_long_ones(ask, tmp_path, monkeypatch):
    ask("extend", OTHER, trained=0.4, machine="author", long=True)
    monkeypatch.setitem(TRAINING_VERSIONS, "culture", 2)
    assert "other code" in ask("prefer")[1]
    assert [ask(mode)[0] for mode in ("unless-stored", "refresh")] == [0.7, 0.7]

    monkeypatch.setattr(publishing, "headlines", lambda _: pd.DataFrame())
    publishing.finish_publishing(SimpleNamespace(root=tmp_path), set(tmp_path.rglob("*-v2.npz")))
    kept = pd.read_csv(tmp_path / "runs" / "index.csv")["file"].tolist()
    assert kept == ["dialect/stem-v2.npz", "long/dialect/other-v1.npz"]
    value, said = ask("extend", OTHER, long=True)
    assert (value, "published with version 1" in said) == (0.4, True)


def test_refreshing_changes_no_byte_of_an_unchanged_run(ask, tmp_path, monkeypatch):
    (path,) = tmp_path.glob("runs/*/*")
    before = path.read_bytes()
    monkeypatch.setattr(archive, "commit", lambda: "later")
    ask("refresh", machine="author")
    assert path.read_bytes() == before
    ask("refresh", machine="another")
    assert catalogue(tmp_path / "runs")["commit"].item() == "later"


def test_the_distance_from_the_published_figures_is_the_largest_one():
    ours, theirs = (
        pd.DataFrame({"figure": list("abc"), "value": values})
        for values in ([0.10, 0.20, 0.30], [0.11, 0.23, 0.30])
    )
    assert compare(ours, theirs).endswith(
        'within 3.0 points of the published ones. The furthest is "b".'
    )
