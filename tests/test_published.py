"""Published runs: what they keep, and when they stand in for training."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from hatelib.errors import NotTrained
from hatelib.runs import archive as published
from hatelib.runs.archive import Published, catalogue, pack, unpack
from hatelib.runs.store import RunStore
from hatelib.runs.work import Work
from hatelib.study.headlines import compare

WORK = Work("dialect", "question", "code", (), "A run")


@given(st.integers(0, 999), st.integers(2, 4), st.sampled_from([0.01, 1, 30]))
def test_packing_keeps_every_decision_and_moves_no_probability_far(seed, classes, spread):
    scores = softmax(np.random.default_rng(seed).normal(0, spread, (200, classes)), axis=1)
    again, column = unpack(pack(scores)), unpack(pack(scores[:, 0]))
    assert (again.argmax(axis=1) == scores.argmax(axis=1)).all()
    assert ((column > 0.5) == (scores[:, 0] > 0.5)).all()
    assert max(np.abs(again - scores).max(), np.abs(column - scores[:, 0]).max()) < 0.015


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Ask a machine for a run. Another has published 0.2, and training gives `trained`."""
    monkeypatch.setattr(published, "commit", lambda: "abc1234")

    def ask(mode, work=WORK, trained=0.7, machine="reader", trains=True):
        said = []
        store = RunStore(
            tmp_path / machine, Published(tmp_path / "runs", mode, said.append), trains
        )
        arrays = {"scores": np.array([trained]), "weight_0000": np.ones(3)}
        found = store.result(work, lambda: arrays, skip="weight_")
        return round(found["scores"].item(), 1), " ".join(said)

    ask("refresh", trained=0.2, machine="author")
    return ask


def test_a_published_run_spares_training_and_says_so(ask, tmp_path):
    for mode in ("spare", "prefer"):
        value, said = ask(mode)
        assert (value, "published runs, made by commit abc1234" in said) == (0.2, True)
    assert not (tmp_path / "reader").exists()
    assert sorted(np.load(*tmp_path.glob("runs/*/*"))) == ["about", "format_version", "scores"]
    assert catalogue(tmp_path / "runs")[["run", "commit"]].to_numpy().tolist() == [
        ["A run", "abc1234"]
    ]


def test_make_all_trains_and_only_make_figures_prefers_the_published_run_after_that(ask):
    assert [ask(mode)[0] for mode in ("ignore", "spare", "prefer")] == [0.7, 0.7, 0.2]


def test_a_run_from_other_code_is_trained_again_or_said_to_be(ask):
    edited = replace(WORK, code="edited")
    value, said = ask("prefer", edited)
    assert (value, said.startswith("**These results come from other code")) == (0.2, True)
    assert ask("spare", edited) == ask("prefer", edited) == (0.7, "")


def test_another_question_or_a_damaged_file_is_trained(ask, tmp_path):
    assert ask("prefer", replace(WORK, question="other")) == (0.7, "")
    (path,) = tmp_path.glob("runs/*/*")
    path.write_bytes(path.read_bytes()[:-9])
    assert ask("prefer") == (0.7, "")


def test_a_long_run_is_read_whatever_the_mode_and_trained_only_on_request(ask):
    other, edited = replace(WORK, question="other"), replace(WORK, code="edited")
    assert ask("refresh", trains=False)[0] == 0.2
    assert "from other code" in ask("prefer", edited, trains=False)[1]
    with pytest.raises(NotTrained, match="is a long run"):
        ask("prefer", other, trains=False)
    assert [ask("extend", each)[0] for each in (WORK, other)] == [0.2, 0.7]
    assert ask("prefer", other, machine="third", trains=False)[0] == 0.7


def test_refreshing_an_unchanged_run_changes_no_byte(ask, tmp_path, monkeypatch):
    (path,) = tmp_path.glob("runs/*/*")
    before = path.read_bytes()
    monkeypatch.setattr(published, "commit", lambda: "later")
    ask("refresh", machine="author")
    assert path.read_bytes() == before


def test_the_distance_from_the_published_figures_is_the_largest_one():
    ours, theirs = (
        pd.DataFrame({"figure": list("abc"), "value": values})
        for values in ([0.10, 0.20, 0.30], [0.11, 0.23, 0.30])
    )
    assert compare(ours, theirs).endswith(
        'within 3.0 points of the published ones. The furthest is "b".'
    )
