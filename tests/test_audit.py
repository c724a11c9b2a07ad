import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate

from hatelib import HatelibError, audit
from hatelib.cli import main
from hatelib.dialect.corpus import generated_tagger


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=200)
    score = (0.3 * label + 0.7 * rng.random(200)).round(3)
    return pd.DataFrame(
        {"label": label, "prediction": score, "group": rng.choice(["AAE", "WAE"], 200)}
    )


def fpr(result):
    return result.table.query("metric == 'toxic_fpr'").set_index("group")


def test_rates_match_fairlearn(rows):
    theirs = MetricFrame(
        metrics=false_positive_rate,
        y_true=rows["label"],
        y_pred=rows["prediction"] >= 0.5,
        sensitive_features=rows["group"],
    )
    aae, wae = theirs.by_group
    assert fpr(audit(rows))["value"].tolist() == pytest.approx(
        [aae, wae, theirs.overall, aae - wae]
    )


def test_labels_scores_and_decimal_commas_agree(rows, tmp_path):
    rows.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    flagged = rows["prediction"] >= 0.5
    words = rows.assign(label=rows["label"].map({0: "Not toxic", 1: "toxic"}), prediction=flagged)
    for source in (tmp_path / "a.csv", rows.assign(prediction=flagged.astype(float)), words):
        pd.testing.assert_frame_equal(audit(source).table[:24], audit(rows).table[:24])


def test_rare_and_missing_groups(rows):
    extra = pd.DataFrame({"label": [1, 0, 0], "prediction": 0.9, "group": ["rare", None, " "]})
    result = audit(pd.concat([rows, extra]))
    table = fpr(result)
    assert table.loc["rare", ["value", "low", "high"]].isna().all()
    assert table.loc["(no group)", ["value", "n"]].tolist() == [1, 2]
    assert table.loc["all", "n"] == table["n"][["AAE", "WAE", "rare", "(no group)"]].sum()
    assert table.loc["gap"].equals(fpr(audit(rows)).loc["gap"])
    assert "rare,toxic_fpr,,,,0\n" in result.to_csv()


def test_many_groups_are_compared_with_the_largest():
    rows = pd.DataFrame(
        {"label": 0, "prediction": [1, 0, 0, 0, 1], "group": ["all", "b", "b", "b", "c"]}
    )
    assert fpr(audit(rows))["value"].to_dict() == {
        "b": 0,
        "c": 1,
        "group all": 1,
        "all": 0.4,
        "gap: c minus b": 1,
        "gap: group all minus b": 1,
    }
    assert fpr(audit(rows, groups="b,c")).loc["gap", "value"] == -1


def test_texts_are_tagged(monkeypatch):
    monkeypatch.setattr("hatelib.dialect.tagger.published_tagger", generated_tagger)
    rows = pd.DataFrame({"text": ["zorp", "blik", "qqq"], "label": 0, "prediction": [1, 0, 0]})
    assert fpr(audit(rows))["value"][["AAE", "WAE", "(no group)"]].tolist() == [1, 0, 0]


def test_users_text_stays_text(rows):
    result = audit(rows.assign(group=rows["group"].map({"AAE": "<script>$x^$", "WAE": "=SUM(A1)"})))
    page = result.to_html()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count('src="data:image/svg') == page.count("src=") == 2
    assert "\n'=SUM(A1)," in result.to_csv()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prediction": 7.5}, "--threshold"),
        ({"prediction": "maybe"}, "Unknown label 'maybe'"),
        ({"label": "odd"}, "Unknown label 'odd'"),
        ({"group": range(200)}, "200 groups"),
        ({"label": ""}, "No row .* has a label"),
    ],
)
def test_bad_tables_get_a_message(rows, change, message):
    with pytest.raises(HatelibError, match=message):
        audit(rows.assign(**change))


def test_the_command_prints_csv_and_never_loads_tensorflow(rows, tmp_path):
    rows.replace("AAE", "café").to_csv(path := tmp_path / "a.csv", index=False)
    code = (
        "import sys; from hatelib.cli import main; status = main(sys.argv[1:]); "
        "sys.exit(status or 'tensorflow' in sys.modules or 'keras' in sys.modules)"
    )
    ascii_only = {**os.environ, "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-c", code, "audit", path, "--format", "csv"]
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", env=ascii_only, check=True
    )
    assert "\ncafé," in done.stdout
    assert list(pd.read_csv(io.StringIO(done.stdout))) == [
        "group",
        "metric",
        "value",
        "low",
        "high",
        "n",
    ]
    assert "Audited 200 rows" in done.stderr


def test_the_command_spares_its_input(rows, tmp_path, capsys):
    rows.to_csv(path := tmp_path / "a.csv", index=False)
    assert main(["audit", str(path), "-o", str(path)]) == main(["audit", "absent.csv"]) == 2
    assert len(pd.read_csv(path)) == 200
    assert "Cannot read absent.csv" in capsys.readouterr().err
    assert main(["audit", str(path), "-o", str(tmp_path / "a.html")]) == 0
    assert (tmp_path / "a.html").read_text().startswith("<!doctype html>")
