"""`make all PROFILE=paper CORPUS=founta`, to the end, on an invented Founta and tiny models."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from small_models import REFERENCE, write_model

from hatelib.data import demo, sources

ROOT = Path(__file__).parents[1]
QUICK = "folds=2 splits=2 epochs=4 encoder_rate=5e-3 head_rate=5e-3 max_length=20 rounds=1"
QUICK += " rates=0.25 strengths=1 dimensions=8 own_labels=0,5 sample_size=8 repeats=1"
pytestmark = [pytest.mark.slow, pytest.mark.thorough]


def write_founta(path):
    """Tab-separated with no header, four classes, and a stray quote."""
    rows = demo.tweets(1600)
    labels = rows["label"].map({"calm": "normal", "grumpy": "abusive", "furious": "hateful"})
    labels[labels.eq("normal") & (rows.index % 4 == 0)] = "spam"
    rows.loc[5, "raw"] = '"' + rows.loc[5, "raw"]
    path.write_text("\n".join(rows["raw"] + "\t" + labels + "\t4"))


@pytest.fixture(scope="module")
def run(project):
    """The project's folder and what make said. HateBERT and two chat models cannot be had."""
    if not sources.find("hatecheck/test_suite_cases.csv"):
        pytest.skip("notebooks 10 and 13 need the data cache or HATELIB_DATA_MIRROR")
    write_founta(project / "founta.csv")
    for family in ("bert", "roberta", "twhin", "clip"):
        (project / family).mkdir()
        write_model(project / family, family, json.loads(REFERENCE.read_text())[family]["shapes"])
    swapped = {"Twin-BERT": "twhin", "BERT": "bert", "Twitter-Roberta": "roberta"}
    swap = ",".join(f"{name}={project / family}" for name, family in swapped.items())
    models = f"model=tiny text_encoder={project / 'clip'} swap={swap},Qwen2-7B=tiny"
    command = [
        *("make", "all", "PROFILE=paper", "CORPUS=founta", "CORPUS_FILE=founta.csv"),
        *("CULTURE_DATA=generated", f"HATELIB_PYTHON={sys.executable}"),
        f"PARAMS={QUICK} {models} tagger=generated audited={ROOT / 'tests/stored/exported_model'}",
    ]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(project / "none"), "HATELIB_RUNS": ""}
    done = subprocess.run(
        command, cwd=project, env=os.environ | offline, capture_output=True, text=True
    )
    (project / "said.txt").write_text(done.stderr)
    assert done.returncode == 0, done.stderr[-5000:]
    return project, done.stderr


def figure(run, name):
    (path,) = run[0].glob(f"build/paper-*/figures/{name}.csv")
    return pd.read_csv(path)


def shown(path):
    outputs = [each for cell in nbformat.read(path, 4).cells for each in cell.get("outputs", [])]
    return " ".join(each.get("data", {}).get("text/markdown", "") for each in outputs)


def test_every_notebook_of_both_papers_ends_and_says_nothing_of_another_study(run):
    paths = sorted(run[0].glob("build/paper-*/notebooks/*.ipynb"), key=lambda path: path.name)
    assert [path.name for path in paths] == sorted(p.name for p in ROOT.glob("notebooks/*.ipynb"))
    for path in paths[1:10]:
        assert not re.search(r"\bnan\b|cut-down|not directly comparable", shown(path)), path.name


def test_every_value_of_the_dialect_paper_has_ours_beside_it(run):
    table = figure(run, "05_beside_paper")
    assert (len(table), table["value"].isna().sum()) == (270, 0)


def test_a_rival_that_cannot_be_had_is_not_tested_and_the_others_are(run):
    assert re.search(r'"not tested":.*leave_out=HateBERT', run[1], re.DOTALL)
    models = set(figure(run, "culture_results")["model"])
    assert ({"Twin-BERT", "BERT", "Twitter-Roberta"} - models, "HateBERT" in models) == (
        set(),
        False,
    )


def test_the_count_of_runs_given_beforehand_is_near_the_truth(run):
    said = int(re.search(r"About ([\d,]+) runs", run[1])[1].replace(",", ""))
    files = [
        path for kind in ("dialect", "culture") for path in run[0].glob(f"build/runs/*/{kind}/*")
    ]
    trained = sum(bool(re.fullmatch(r"\w+-\w+", path.name)) for path in files)
    assert said == pytest.approx(trained, rel=0.2)
