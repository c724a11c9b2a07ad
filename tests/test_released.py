"""The two promises, against what released commits write. They are taken from git's history."""

import importlib
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hatelib.debias import Model
from hatelib.encoder.encoder import Encoder
from hatelib.execute.notebooks import find_notebooks
from hatelib.profiles import get_profile
from hatelib.runs.array_files import read_arrays
from hatelib.runs.store import RUN_FORMAT, RunStore

ROOT, PROGRAM = Path(__file__).parents[1], Path(__file__).with_name("released_program.py")
RELEASE, LATEST, FIRST_MODELS = "b3da018", "cc8f8d2", "ddcb731"
TEXTS = ["zorp the teapot is soggy", "blik the kite is lovely", "hello"]
NOTEBOOK_01 = """
from hatelib import Workspace
from hatelib.data.corpora import Corpus, demo
try:
    from hatelib.data.corpora import prepare
except ImportError:
    from hatelib.dialect.corpus import prepare
from hatelib.data.sampling import make_splits
workspace, corpus = Workspace("demo"), prepare(Corpus("generated", demo.tweets(600), demo.SCHEME))
corpus.save(workspace)
workspace.save("splits", make_splits(corpus.tweets, 2, 0))
"""
SIGNATURES = """
import hatelib, importlib, inspect, json, re
found = {}
api = open("docs/api.md").read()
for module, names in re.findall(r"^\\| `(hatelib[.\\w]*)` \\| (.*) \\|$", api, re.M):
    for name in re.findall(r"`(\\w+)`", names):
        thing = getattr(importlib.import_module(module), name)
        members = inspect.getmembers(thing) if isinstance(thing, type) else []
        for member, each in [("", thing), *members]:
            if not member.startswith("_") and not inspect.ismethoddescriptor(each):
                signed = callable(each) and each is not hatelib.HatelibError
                takes = list(inspect.signature(each).parameters) if signed else []
                found[f"{module} {name} {member}"] = takes
json.dump(found, open("signatures.json", "w"))
"""
pytestmark = pytest.mark.slow


def python(folder, package, code, *arguments):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HATELIB")}
    command = [sys.executable, "-P", "-c", code, *arguments]
    subprocess.run(command, cwd=folder, env=kept | {"PYTHONPATH": str(package)}, check=True)


def released(commit, folder, also=""):
    """A copy of a commit, in which it has run the program."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone's history lacks {commit}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    python(folder, folder, NOTEBOOK_01 + PROGRAM.read_text() + also, "old")
    return folder


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return released(RELEASE, tmp_path_factory.mktemp("released"), SIGNATURES)


@pytest.fixture(scope="module")
def latest(tmp_path_factory):
    return released(LATEST, tmp_path_factory.mktemp("latest"), SIGNATURES)


@pytest.fixture(params=["old", "latest"])
def release(request):
    return request.getfixturevalue(request.param)


def test_a_program_gives_the_same_tables_and_leaves_the_old_runs_whole(release):
    stored = {path: path.read_bytes() for path in release.glob("build/runs/*/*")}
    python(release, ROOT, PROGRAM.read_text(), "new")
    before, after = (pd.read_pickle(release / f"{name}.pickle") for name in ("old", "new"))
    for name, table in before.items():
        pd.testing.assert_frame_equal(after[name], table, atol=0.01)
    assert all(path.read_bytes() == contents for path, contents in stored.items())
    runs = [path for path in stored if path.parent.name == "dialect" and not path.suffix]
    assert len(runs) == 2 < len([each for each in runs[0].parent.iterdir() if not each.suffix])
    for path in runs:
        assert {*read_arrays(path, RUN_FORMAT), "format_version"} == set(np.load(path))


@pytest.mark.parametrize(("commit", "version"), [(FIRST_MODELS, 1), (RELEASE, 2), (LATEST, 2)])
def test_a_saved_model_gives_its_old_answers(old, latest, tmp_path, commit, version):
    folder = {RELEASE: old, LATEST: latest}.get(commit) or released(commit, tmp_path)
    assert np.load(folder / "old.hatelib")["format_version"] == version
    answers = Model.load(folder / "old.hatelib").predict(TEXTS)
    pd.testing.assert_frame_equal(
        answers, pd.read_pickle(folder / "old.pickle")["answers"], atol=1e-5
    )


@pytest.mark.parametrize("damaged", [False, True])
def test_old_trunk_states_are_taken_over_unless_they_are_damaged(old, tmp_path, damaged):
    name = min(old.glob("build/runs/states/*[!k]"), key=lambda path: path.stat().st_mtime).name
    states = np.fromfile(old / "build/runs/states" / name, "<f4").reshape(-1, 64)
    kept = states.copy()
    # Swapping two rows leaves a mark that no check sees, and that computing again would remove.
    kept[[20, 21]] = 0 if damaged else states[[21, 20]]
    (tmp_path / "states").mkdir()
    kept.tofile(tmp_path / "states" / name)
    texts = pd.read_pickle(old / "old.pickle")["tweets"]["text"].tolist()
    batch = (
        Encoder(get_profile("demo").encoder)
        .states(texts, RunStore(tmp_path))
        .batch(np.arange(600), [32])
    )
    np.testing.assert_allclose(
        batch["states"][batch["real"]], states if damaged else kept, atol=1e-5
    )
    assert (tmp_path / "states" / name).read_bytes() == kept.tobytes()


def test_every_public_name_takes_its_old_arguments(release):
    signatures = json.loads((release / "signatures.json").read_text())
    assert len(signatures) > 100
    for place, takes in signatures.items():
        module, *names = place.split()
        thing = importlib.import_module(module)
        for name in names:
            thing = getattr(thing, name)
        if takes:
            assert list(inspect.signature(thing).parameters)[: len(takes)] == takes, place


def test_every_make_target_and_notebook_parameter_is_still_there(release):
    targets = [
        set(re.findall(r"^([\w-]+):", (each / "Makefile").read_text(), re.M))
        for each in (release, ROOT)
    ]
    assert {"all", "site"} <= targets[0] <= targets[1]
    now = find_notebooks(ROOT)
    for number, notebook in find_notebooks(release).items():
        assert notebook.defaults.keys() <= now[number].defaults.keys()
