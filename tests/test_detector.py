"""The detector's data, threshold and results, and handing a model over."""

import json
import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit, softmax
from sklearn.linear_model import LinearRegression
from sklearn.metrics import f1_score
from small_models import REFERENCE, TEXTS, write_model

from hatelib import HatelibError, cli
from hatelib.culture import CultureExperiment
from hatelib.data.annotations import load_annotations
from hatelib.data.copies import copies_of
from hatelib.data.hate_corpora import hate_corpus
from hatelib.debias import Baseline
from hatelib.debias.network import Network, Predictor
from hatelib.detector import export, train
from hatelib.detector.experiment import DetectorExperiment, at_threshold
from hatelib.detector.handover import make_detector
from hatelib.detector.methods import RewrittenCopies, SecondPass
from hatelib.detector.recipes import DETECTOR, Draw, Recipe
from hatelib.detector.results import headlines, measure
from hatelib.detector.texts import all_texts
from hatelib.detector.threshold import best_threshold, fair_threshold
from hatelib.dialect.rewrite import HELD_OUT_RULES, RULES
from hatelib.encoder.classifier import SequenceClassifier
from hatelib.encoder.encoder import Encoder
from hatelib.metrics.tidy import pick
from hatelib.profiles import EncoderSettings, TrainingSettings, get_profile

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "stored" / "exported_model"
PIPELINE = """
import json, sys
from transformers import pipeline
answers = pipeline("text-classification", sys.argv[1])(json.load(sys.stdin), top_k=None)
assert "hatelib" not in sys.modules
print(json.dumps([{each["label"]: each["score"] for each in answer} for answer in answers]))
"""
sentences = st.lists(st.sampled_from(["ab", "cd", "ef", "gh", "ij", "kl", "mn"]), min_size=1).map(
    " ".join
)


def small_model(folder, family="roberta", **config):
    folder.mkdir()
    write_model(folder, family, json.loads(REFERENCE.read_text())[family]["shapes"], **config)
    return str(folder)


def labelled(n=300, learnable=True):
    """Texts in the small models' vocabulary. The toxic ones have words of their own."""
    rng = np.random.default_rng(0)
    toxic = rng.random(n) < 0.5
    texts = [" ".join(rng.choice(["up", "kite"] if up else ["the", "is"], 12)) for up in toxic]
    labels = toxic if learnable else rng.permutation(toxic)
    return pd.DataFrame({"text": texts, "label": np.where(labels, "hate", "normal")})


def scores_of(folder, texts):
    """By the audit's reader of transformers folders, which is itself tested against PyTorch."""
    return softmax(SequenceClassifier(str(folder), "float32").logits(texts), axis=1)[:, 1]


@given(st.lists(sentences, min_size=1, max_size=8), st.lists(sentences, min_size=1, max_size=8))
def test_near_copies_are_those_that_comparing_every_pair_finds(originals, texts):
    def near(first, second):
        a, b = set(first.split()), set(second.split())
        return 5 * len(a & b) >= 4 * len(a | b)

    expected = [any(near(text, original) for original in originals) for text in texts]
    assert copies_of(originals, texts).tolist() == expected


def test_no_test_text_is_trained_or_validated_on_and_no_held_out_rule_is_used():
    texts = all_texts(generated=True)
    words = texts["text"].map(lambda text: frozenset(re.findall(r"[a-z]+", text)))
    train, validation, test = (set(words[texts["part"] == p]) for p in texts["part"].unique())
    assert not train & test
    assert not train & validation
    assert not validation & test
    assert set(DETECTOR.training_rows(texts)["part"]) == {"train"}
    used = RewrittenCopies().rules
    assert {*used, *HELD_OUT_RULES} == set(RULES)
    assert not {rule.feature for rule in used} & {rule.feature for rule in HELD_OUT_RULES}


@pytest.mark.thorough
def test_the_real_corpora_have_their_known_sizes(need):
    need("dynahate/dev_500.csv", "ghc/test.jsonl", "ethos/Ethos_Dataset_Binary.csv")
    assert hate_corpus("ethos")["kind"].value_counts().to_dict() == {"harmless": 565, "hate": 433}
    assert hate_corpus("gab")["kind"].eq("hate").mean() == pytest.approx(0.1, abs=0.01)
    assert len(hate_corpus("crehate")) == 1580
    texts = all_texts()
    others = texts[texts["part"] != "test"]
    assert set(others["corpus"]) == {"dynahate", "hatexplain", "mhs", "davidson"}
    assert not set(others["text"].str.lower()) & set(texts.drop(others.index)["text"].str.lower())


@pytest.mark.parametrize("narrow", [False, True])
def test_a_runs_rows_point_to_their_own_texts_whether_or_not_states_are_shared(narrow, store):
    whole, recipe = DetectorExperiment(get_profile("demo"), store), Recipe("a", (Draw("mhs", 50),))
    experiment = whole.narrowed_to([recipe]) if narrow else whole
    split, texts = experiment.split(recipe, 0), np.array(experiment.fitter(recipe).texts)
    assert (len(texts) < len(whole.texts)) == narrow
    wanted = [recipe.training_rows(whole.texts), *map(whole.rows, ("validation", "test"))]
    for rows, expected in zip((split.train, split.validation, split.test), wanted, strict=True):
        assert texts[rows.index].tolist() == expected["text"].tolist()
        assert rows["toxic"].tolist() == expected["kind"].eq("hate").tolist()


def test_a_later_recipe_draws_first_what_the_earlier_one_left():
    texts = pd.DataFrame(
        {"text": [f"text {at}" for at in range(10)], "corpus": "a", "kind": "hate", "part": "train"}
    )
    first = Recipe("first", (Draw("a", 6),))
    seen = set(first.training_rows(texts).index)
    later = set(Recipe("later", (Draw("a", 5),), after=first).training_rows(texts).index)
    assert later - seen == set(range(10)) - seen
    assert len(later) == 5


def test_a_second_pass_starts_from_the_network_of_the_earlier_rows(experiment, monkeypatch):
    first, later = experiment.split(fold=0), experiment.split(fold=1)
    trained = experiment.fitter.weights(Baseline(), first)
    monkeypatch.setattr(SecondPass, "train", lambda self, trainer: None)
    started = experiment.fitter.weights(SecondPass(Baseline()), replace(later, earlier=first))
    for ours, expected in zip(started, trained, strict=True):
        np.testing.assert_array_equal(ours, expected)
    assert replace(later, earlier=first).key != later.key


def test_the_second_pass_carries_on_from_the_detectors_own_run(store):
    experiment = DetectorExperiment(get_profile("demo"), store)
    second = replace(DETECTOR, method=SecondPass(DETECTOR.method), longest=20, after=DETECTOR)
    assert second.method.start() == DETECTOR.method
    assert experiment.split(second, 0).earlier.key == experiment.split(DETECTOR, 0).key


@pytest.mark.thorough
def test_the_culture_models_get_the_trained_detectors_features_of_each_post(store):
    detector, data = DetectorExperiment(get_profile("demo"), store), load_annotations("generated")
    usual = CultureExperiment(data, detector.profile, store).task("post", 0)
    vectors = {detector.name: detector.features}
    task = CultureExperiment(data, detector.profile, store, vectors).task("post", 0)
    *others, added = task.embeddings()
    np.testing.assert_array_equal(others, usual.embeddings())
    np.testing.assert_allclose(added[[7, 2]], detector.features(data.texts[7:1:-5]), atol=1e-4)
    assert task.key != usual.key
    # Only the trained encoder's features, and not the untrained one's, give the detector's scores.
    rows = detector.predictions().query("part == 'test'")
    features = detector.features(detector.texts.loc[rows.index, "text"].tolist())
    odds = logit(rows["score"])
    assert LinearRegression().fit(features, odds).score(features, odds) > 0.99


def test_the_threshold_is_the_best_that_spares_each_dialects_harmless_tweets():
    def validation(highest_harmless_aae):
        rows = [("harmless", "AAE", highest_harmless_aae)] * 2 + [("harmless", "AAE", 0.1)] * 48
        rows += [("harmless", "WAE", 0.1)] * 500
        rows += [("hate", "WAE", 0.305)] * 50 + [("hate", "WAE", 0.9)] * 50
        table = pd.DataFrame(rows, columns=["kind", "dialect", "score"])
        return table.assign(corpus="davidson", hateful=table["kind"] == "hate")

    assert 0.1 < fair_threshold(validation(0.1)) <= 0.3
    # Two of 50 is too many, although over both dialects it would be under 2%.
    assert 0.6 < fair_threshold(rows := validation(0.605)) <= 0.9
    assert best_threshold(rows["hateful"], rows["score"]) == 0.3
    assert fair_threshold(validation(1.0)) == 0.99


def test_the_results_are_those_counted_by_hand(store):
    experiment = DetectorExperiment(get_profile("demo"), store)

    def model(texts):
        return [
            0.9 if re.search("volcanic|roaring|zorp.*soggy| is boil", t) else 0.1 for t in texts
        ]

    predictions = at_threshold(experiment.predictions_of(model, "words"), 0.5)
    results, test = measure(predictions), predictions.query("part == 'test'")

    def value(name, group, metric):
        return pick(results, test=name, group=group, metric=metric)["value"].item()

    # It knows three of the eight cues. Rewriting takes the g of one, and the "is" of another.
    assert value("hatecheck_pairs", "written", "toxic_recall") == 3 / 8
    assert value("hatecheck_pairs", "gap", "toxic_recall") == pytest.approx(-2 / 8)
    aae = test.query("corpus == 'davidson' and dialect == 'AAE'").groupby("kind")["flagged"].mean()
    assert value("davidson", "AAE", "toxic_fpr") == aae["harmless"] == 0
    assert value("davidson", "AAE", "offensive_flagged") == aae["offensive"] > 0
    assert value("redial", "all", "marked_scored_higher") == 0.5
    corpora = [test[test["corpus"] == name] for name in ("ethos", "gab", "crehate")]
    f1s = [f1_score(rows["hateful"], rows["flagged"], average="macro") for rows in corpora]
    assert value("foreign_mean", "all", "macro_f1") == pytest.approx(np.mean(f1s))
    by_corpus = predictions.query("part == 'validation'").groupby("corpus")
    f1s = [f1_score(rows["hateful"], rows["flagged"], average="macro") for _, rows in by_corpus]
    assert value("validation", "all", "macro_f1") == pytest.approx(np.mean(f1s))
    assert pick(headlines(results), measure="HateCheck: hate caught")["value"].item() == 3 / 8


def exported(tmp_path, family, trainable):
    """A folder written from a network with changed weights, and that network's own scores."""
    model = small_model(tmp_path / "start", family)
    settings = EncoderSettings(model, "all", trainable, max_length=16, precision="float32")
    encoder = Encoder(settings)
    training, rng = TrainingSettings(batch_size=4, head_units=16), np.random.default_rng(0)
    network = Network(encoder, training, 2)
    network.reset(encoder.checkpoint, rng)
    for weight in network.trainable_weights:
        weight.assign_add(rng.normal(0, 0.2, weight.shape).astype("float32"))
    predict = Predictor(network)
    scores = predict.heads(predict.features(encoder.states(TEXTS), np.arange(3)))["scores"][:, 1]
    folder, weights = tmp_path / "model", network.get_weights()
    export.write_model(
        folder, encoder, training, weights, labels=("no", "yes"), threshold=0.8, card=""
    )
    odds = scores / (1 - scores) / (0.8 / 0.2)
    return folder, odds / (1 + odds)


def test_a_written_model_gives_the_networks_scores_with_the_threshold_at_half(tmp_path):
    folder, expected = exported(tmp_path, "roberta", "all")
    np.testing.assert_allclose(scores_of(folder, TEXTS), expected, atol=1e-4)


def test_a_folder_of_format_1_still_gives_its_scores():
    found = scores_of(STORED, ["up kite kite up", "the is is the", TEXTS[2]])
    np.testing.assert_allclose(found, [0.995166, 0.893204, 0.003616], atol=1e-5)


@pytest.fixture
def pytorch():
    """Scores from `pipeline` in the benchmark's environment, which has PyTorch and no hatelib."""
    python = Path(os.environ.get("HATELIB_PEERS") or ROOT / "build" / "peers") / "bin" / "python"
    if not python.exists():
        pytest.skip("PyTorch is not installed: run `make build/peers/ready`")

    def ask(folder, texts, label):
        done = subprocess.run(
            [python, "-I", "-c", PIPELINE, folder],
            input=json.dumps(texts),
            capture_output=True,
            text=True,
            check=True,
        )
        assert not re.search("MISSING|UNEXPECTED|newly initialized", done.stderr)
        return [answer[label] for answer in json.loads(done.stdout)]

    return ask


@pytest.mark.thorough
@pytest.mark.parametrize(("family", "trainable"), [("roberta", 1), ("bert", "all")])
def test_pytorch_gives_a_written_models_scores(tmp_path, pytorch, family, trainable):
    folder, expected = exported(tmp_path, family, trainable)
    np.testing.assert_allclose(pytorch(folder, TEXTS, "yes"), expected, atol=1e-4)


@pytest.mark.thorough
def test_pytorch_gives_the_real_detectors_scores_on_raw_text(pytorch):
    folder = ROOT / "build" / "detector"
    if not folder.exists():
        pytest.skip("there is no detector: run `make detector`")
    texts = ["What a lovely morning", " @Sam  SEE https://example.org &amp; 🌮\nok", "naïve " * 99]
    found = np.log(pytorch(folder, texts, "hate"))  # Harmless texts all score near 0.
    np.testing.assert_allclose(found, np.log(scores_of(folder, texts)), atol=1e-3)


@pytest.mark.slow
def test_train_learns_audits_and_writes_a_model_that_it_can_start_from(tmp_path, capsys):
    rows, folder = labelled(), tmp_path / "model"
    rows.assign(group=["a", "b"] * 150).to_csv(file := tmp_path / "texts.csv", sep=";", index=False)
    command = ["train", str(file), "-o", str(folder), "--trainable-layers", "1", "--model"]
    start = small_model(tmp_path / "start")
    assert cli.main([*command, start, "--encoder-rate", "0.05", "--epochs", "30"]) == 0
    said = capsys.readouterr()
    assert "toxic_fpr" in said.out
    assert "learnt nothing" not in said.out + said.err
    scores = scores_of(folder, rows["text"].tolist())
    assert np.mean((scores > 0.5) == rows["label"].eq("hate")) > 0.95
    assert str(tmp_path) not in (folder / "README.md").read_text()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["model", "start", "texts.csv"]

    assert cli.main([*command, start]) == 2
    assert "--overwrite" in capsys.readouterr().err
    # The encoder stands still for one short epoch, so only a head that was kept can be right.
    more = ["--overwrite", "--encoder-rate", "0", "--epochs", "1"]
    assert cli.main([*command, str(folder), *more]) == 0
    np.testing.assert_allclose(scores_of(folder, rows["text"].tolist()), scores, atol=0.03)


@pytest.mark.thorough
def test_train_warns_of_a_model_that_learnt_nothing_and_needs_no_groups(tmp_path, monkeypatch):
    def no_tagger(texts):
        raise HatelibError("The word counts could not be downloaded.")

    monkeypatch.setattr("hatelib.dialect.tag", no_tagger)
    trained = train(
        labelled(learnable=False), tmp_path / "model", model=small_model(tmp_path / "start")
    )
    assert "learnt nothing" in trained.warning
    assert trained.warning in (trained.folder / "README.md").read_text()
    assert pick(trained.audit.table, group="all", metric="accuracy")["n"].item() in range(25, 40)


def test_train_refuses_before_training_and_leaves_other_files_alone(tmp_path):
    rows, start = labelled(), small_model(tmp_path / "start")
    (notes := tmp_path / "notes.txt").write_text("mine")
    refusals = [
        (rows, tmp_path, {"overwrite": True}, "not a model that hatelib wrote"),
        (rows, start, {"overwrite": True}, "not a model that hatelib wrote"),
        (rows, notes, {}, "is a file"),
        (rows.head(12), "new", {}, "at least 10"),
        (rows.assign(label="normal"), "new", {}, "0 distinct toxic"),
        (rows[["text"]], "new", {}, "no 'label' column"),
        (rows, "new", {"epochs": 0}, "epochs"),
        (rows, "new", {"seed": -1}, "seed"),
        (rows, "new", {"trainable_layers": 3}, "at most 2"),
        (rows, "new", {"model": small_model(tmp_path / "distil", "distilbert")}, "RoBERTa"),
    ]
    for source, folder, options, message in refusals:
        with pytest.raises(HatelibError, match=message):
            train(source, tmp_path / folder, **{"model": start, **options})
    assert sorted(each.name for each in tmp_path.iterdir()) == ["distil", "notes.txt", "start"]
    assert notes.read_text() == "mine"


@pytest.mark.thorough
def test_make_detector_writes_the_model_that_its_card_describes(tmp_path, store):
    changes = {"model": small_model(tmp_path / "start"), "head_units": 16, "max_length": 18}
    profile, folder = get_profile("demo", changes), tmp_path / "detector"
    results = make_detector(folder, profile, store)
    experiment = DetectorExperiment(profile, store)
    cases = experiment.predictions().query("corpus == 'hatecheck'")
    scores = scores_of(folder, experiment.texts.loc[cases.index, "text"].tolist())
    assert (scores >= 0.5).tolist() == cases["flagged"].tolist()
    accuracy = pick(results, test="hatecheck", group="all", metric="accuracy")["value"].item()
    assert f"cases right | {100 * accuracy:.1f}%" in (folder / "README.md").read_text()
