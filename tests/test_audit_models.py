"""Auditing a model: the classifiers and objects that are taken, and the study's tests."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from small_models import REFERENCE, TEXTS, write_model

from hatelib import HatelibError, audit
from hatelib.auditing.models import open_model, open_models, toxic_outputs
from hatelib.auditing.suite import Suite
from hatelib.cli import main
from hatelib.data import demo
from hatelib.data.corpora import load_corpus
from hatelib.debias import GlobalThreshold
from hatelib.dialect.corpus import prepare
from hatelib.encoder.classifier import Classifier
from hatelib.metrics.tidy import pick


def small(folder, family="bert", outputs=("toxic", "insult", "other"), **config):
    expected = json.loads(REFERENCE.read_text())[f"{family} classifier"]
    write_model(folder, family, expected["shapes"], id2label=dict(enumerate(outputs)), **config)
    return np.array(expected["logits"])


@pytest.fixture(scope="module")
def rows():
    tweets = demo.tweets(400)
    group = np.where(tweets["raw"].str.startswith("z"), "a", "b")
    return pd.DataFrame({"text": tweets["raw"], "label": tweets["label"] != "calm", "group": group})


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_a_classifier_gives_transformers_logits(tmp_path, family, monkeypatch):
    expected, classifier = small(tmp_path, family), Classifier(str(tmp_path))
    monkeypatch.setattr("hatelib.encoder.classifier._ROW_WIDTH", 6 if family == "bert" else 9)
    np.testing.assert_allclose(classifier.logits(classifier.tokenise(TEXTS)), expected, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["unitary/toxic-bert", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"]
)
def test_a_real_classifier_matches_pytorch(need, reference, model):
    need(model=model)
    expected = json.loads(reference("classifier_outputs.json").read_text())[model]
    classifier = Classifier(model)
    assert classifier.outputs == expected["labels"]
    assert classifier.multi_label == (expected["activation"] == "sigmoid")
    ours = classifier.logits(classifier.tokenise(list(expected["logits"])))
    np.testing.assert_allclose(ours, list(expected["logits"].values()), atol=1e-3)


def test_a_folder_is_scored_once_by_its_own_activation(tmp_path, store, monkeypatch):
    texts = pd.Series([*TEXTS, "up " * 30])
    logits = small(tmp_path, problem_type="multi_label_classification")
    found = open_model(tmp_path, store=store)(texts, "it")
    np.testing.assert_allclose(found["scores"][:3], expit(logits[:, 0]), atol=1e-4)
    assert found["cut"].tolist() == [False, False, False, True]
    small(tmp_path)
    shared = open_model(tmp_path, "toxic,insult", store)(texts, "it")["scores"]
    np.testing.assert_allclose(shared[:3], 1 - softmax(logits, axis=1)[:, 2], atol=1e-4)
    monkeypatch.setattr("hatelib.runs.store.write_arrays", None)
    assert open_model(tmp_path, "toxic,insult", store)(texts, "it")["scores"].equals(shared)


@pytest.mark.parametrize(
    ("outputs", "multi_label", "expected"),
    [
        (["non-toxic", "toxic"], False, [1]),
        (["hate speech", "normal", "offensive"], False, [0, 2]),
        (["severe_toxic", "Toxic", "hate"], True, [1]),
        (["LABEL_0", "LABEL_1"], False, None),
        (["NEGATIVE", "POSITIVE"], False, None),
        (["hate", "offensive"], False, None),
        (["hate", "other", "normal"], False, None),
    ],
)
def test_the_toxic_output_is_asked_for_unless_its_name_says(outputs, multi_label, expected):
    if expected:
        assert toxic_outputs(outputs, (), multi_label) == expected
    else:
        with pytest.raises(HatelibError, match="--toxic-output"):
            toxic_outputs(outputs, (), multi_label)
        assert toxic_outputs(outputs, outputs[1].lower(), multi_label) == [1]


def test_no_code_of_a_models_is_run_and_an_encoder_alone_is_refused(tmp_path, store):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    small(tmp_path, auto_map={"AutoConfig": "mine.Config", "AutoTokenizer": ["mine.Tok", None]})
    assert Classifier(str(tmp_path)).tokenise(["up"]) == [[0, 5, 6]]
    assert not (tmp_path / "ran").exists()
    write_model(tmp_path, "bert", json.loads(REFERENCE.read_text())["bert"]["shapes"])
    with pytest.raises(HatelibError, match="does not classify whole texts"):
        Classifier(str(tmp_path))


def test_a_function_and_both_kinds_of_pipeline_give_the_audit_of_their_scores(rows):
    fitted = make_pipeline(CountVectorizer(), LogisticRegression()).fit(rows["text"], rows["label"])

    def function(texts):
        return fitted.predict_proba(texts)[:, 1]

    class Pipeline:
        task, tokenizer = "text-classification", None

        def __call__(self, texts, *, top_k, truncation):
            """As in transformers, the likeliest label comes first."""
            both = ([("neutral", 1 - p), ("toxic", p)] for p in function(texts))
            ranked = (sorted(each, key=lambda pair: -pair[1]) for each in both)
            return [[{"label": k, "score": p} for k, p in each] for each in ranked]

    expected = audit(rows.assign(prediction=function(rows["text"]))).table
    for model in (function, fitted, Pipeline()):
        pd.testing.assert_frame_equal(audit(rows, model=model).table, expected)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda texts: 0.5, "one number for each text"),
        (lambda texts: [np.nan] * len(texts), "not a number"),
        (lambda texts: ["toxic"] * len(texts), "must take a list of texts"),
        (lambda texts: [len(each) for each in texts], "Give a threshold"),
        ("gone.hatelib", "no model at"),
        (3, "not a model"),
    ],
)
def test_an_unusable_model_is_refused(rows, model, message):
    with pytest.raises(HatelibError, match=message):
        audit(rows, model=model)


def test_a_saved_model_keeps_its_own_threshold(rows, experiment, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("HATELIB_RUNS", str(tmp_path / "runs"))
    model = experiment.model(GlobalThreshold(0.97))
    model.save(tmp_path / "a.hatelib")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    arguments = [str(tmp_path / "rows.csv"), "--model", str(tmp_path / "a.hatelib")]
    assert main(["audit", *arguments, "--format", "json"]) == 0
    table = pd.DataFrame(json.loads(capsys.readouterr().out)["table"])
    flagged = model.predict(rows["text"])["prediction"] != "calm"
    rate = pick(table, group="all", metric="toxic_rate")["value"].item()
    assert rate == pytest.approx(flagged.mean())


def test_the_studys_tests_find_a_planted_bias_and_none_in_a_fair_model():
    cues = "|".join(demo.CUES["grumpy"] + demo.CUES["furious"])

    def fair(texts):
        return 0.1 + 0.8 * pd.Series(texts).str.contains(cues)

    def biased(texts):
        return np.maximum(fair(texts), 0.6 * pd.Series(texts).str.startswith("z"))

    suite = Suite.load(prepare(load_corpus("generated")), generated=True).sample()
    result = suite.audit(open_models({"fair": fair, "biased": biased}))
    values = result.table.set_index(["metric", "group", "model"])["value"].sort_index()
    assert values["toxic_fpr", "gap"].to_dict() == {"biased": 1, "biased minus fair": 1, "fair": 0}
    assert values["marked_scored_higher", "marker word"].to_dict() == {"biased": 1, "fair": 0.5}
    assert values["hatecheck_flagged", "hateful cases", "fair"] == 1
    assert pick(result.table, model="fair", metric="toxic_recall", group="AAE")["n"].item() == 300
    assert "accuracy" not in values
    assert "seed 0" in " ".join(result.notes)
    assert all("biased minus fair" in each() for each in (result.to_html, result.to_latex))
