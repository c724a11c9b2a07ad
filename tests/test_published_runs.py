"""The runs in runs/: that they are sound, and that the notebooks find them."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hatelib import Workspace
from hatelib.culture import CultureExperiment
from hatelib.debias import Baseline, Beutel, Counterfactual, Experiment, SoftLabels
from hatelib.debias.panel import Panel
from hatelib.papers import contest, repeats
from hatelib.papers.canaries import CANARIES
from hatelib.papers.dialect_runs import paper_methods, paper_predictions
from hatelib.runs import package
from hatelib.runs.archive import Archive, catalogue
from hatelib.runs.store import RunStore
from hatelib.runs.versions import TRAINING_VERSIONS, last_acceptance
from hatelib.workspace.datasets import open_annotations

ROOT = Path(__file__).parents[1]
DAVIDSON = "davidson/labeled_data.csv", "twitteraae/model_count_table.txt"
CREHATE = "crehate/CREHate_raw_annotations.csv", "crehate/CREHate_final_annotations.csv"


def test_they_are_small_indexed_and_hold_no_label_or_weight():
    files = sorted(ROOT.glob("runs/**/*.npz"))
    index = pd.read_csv(ROOT / "runs" / "index.csv")
    pd.testing.assert_frame_equal(
        index.astype(str), catalogue(ROOT / "runs").reset_index(drop=True).astype(str)
    )
    assert (len(index), index.notna().all(axis=None)) == (len(files), True)
    assert sum(file.stat().st_size for file in files) < 35e6
    kinds = "scores|adversary|probe|prediction|replies|token|value|cut"
    allowed = rf"(last_)?((test|validation)_)?({kinds})|history|about|format_version"
    assert [
        name for file in files for name in np.load(file) if not re.fullmatch(allowed, name)
    ] == []


def test_the_code_is_accepted_and_every_standard_run_has_the_present_version():
    """If this fails, run `make accept`. See docs/runs.md."""
    accepted = last_acceptance()
    versions = {name: TRAINING_VERSIONS[each.family] for name, each in CANARIES.items()}
    assert {name: each["version"] for name, each in accepted["canaries"].items()} == versions
    assert {each.family for each in CANARIES.values()} == set(TRAINING_VERSIONS)
    sources = {
        name: digest for name, part, digest in map(str.split, accepted["code"]) if part == "source"
    }
    assert {name: each[:12] for name, each in package.source_digests(sources).items()} == sources
    index = pd.read_csv(ROOT / "runs" / "index.csv")
    standard = index[~index["file"].str.startswith("long/")]
    assert standard["version"].equals(standard["family"].map(TRAINING_VERSIONS))


def reading_only(folder, tmp_path, said, long=False):
    """A store that raises an error for any run that is not published in a folder."""
    return RunStore(tmp_path / "store", Archive(folder, "prefer", said.add, long=long), False)


@pytest.fixture
def davidson(need, monkeypatch):
    need(*DAVIDSON)
    monkeypatch.chdir(ROOT)
    return Experiment.open(Workspace())


@pytest.mark.slow
def test_runs_of_every_kind_are_found_as_the_notebooks_ask_for_them(davidson, need, tmp_path):
    need(*CREHATE)
    davidson.store = reading_only(ROOT / "runs", tmp_path, said := set())
    methods = paper_methods(davidson.profile, [0.25, 1, 2], [0.25, 0.025])
    assert paper_predictions(davidson, methods)["method"].nunique() == 5
    Panel(davidson, {"copies": Counterfactual()}).ask(["What a lovely morning"])
    davidson.run(SoftLabels())
    long = davidson.variant("long", store=reading_only(ROOT / "runs", tmp_path, said, long=True))
    long.with_seed(1).run(Beutel(), sampling="matched")
    long.variant("full", profile=repeats.full_size(long.profile)).run(
        Baseline(), sampling="matched"
    )
    data = open_annotations(Workspace(study="culture"))
    culture = CultureExperiment(data, davidson.profile, davidson.store)
    models = contest.contestants(contest.best_reading(culture, 128, 0.01, 0))
    assert culture.predictions(models, ["post"], [0])["model"].nunique() == 5
    assert [each for each in said if "other code" in each] == []


@pytest.mark.slow
def test_a_folder_of_runs_in_the_first_format_is_still_read(davidson, tmp_path):
    archive = subprocess.run(["git", "archive", "cc8f8d2", "runs"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this clone's history lacks cc8f8d2")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    assert len(catalogue(tmp_path / "runs")) == len(pd.read_csv(tmp_path / "runs" / "index.csv"))
    found = []
    for folder in (tmp_path / "runs", ROOT / "runs"):
        long = davidson.variant("long", store=reading_only(folder, tmp_path, set(), long=True))
        full = repeats.full_size(long.profile)
        found.append(long.variant("full", profile=full).run(Baseline(), sampling="matched").test)
    pd.testing.assert_frame_equal(*found, check_exact=True)
