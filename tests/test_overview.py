"""The overview's findings and headline figures, and the README's copy of the findings."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from notebook_cells import code_cells, defined

from hatelib import Workspace
from hatelib.display.prose import WITHHELD
from hatelib.metrics.tidy import pick

ROOT = Path(__file__).parents[1]


def overview(*tags, **parameters):
    """Run the overview's cells with these tags. Returns its variables, with what it has `said`."""
    variables, said, shown = {}, [], []
    recorders = {
        "say": lambda text, when=True, **_: said.append(
            " ".join(text.split()) if when else WITHHELD
        ),
        "show": lambda table, *_: shown.append(table),
    }
    after = {"parameters": parameters, "setup": recorders, **{tag: {} for tag in tags}}
    for tag, changes in after.items():
        for cell in code_cells("00"):
            if tag in cell.metadata.get("tags", []):
                exec(cell.source, variables)
        variables |= changes
    return variables | {"said": said, "shown": shown}


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A copy of the study's tables, which a test may change."""
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "Makefile").touch()
    shutil.copytree(ROOT / "figures", tmp_path / "figures", ignore=shutil.ignore_patterns("*.png"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readme_has_the_findings_and_verdicts_of_the_committed_tables(study):
    readme = " ".join((ROOT / "README.md").read_text().split())
    findings = overview("finding")["said"]
    judged = overview("replication")
    rows = [f"| {row.claim} | {row.verdict} |" for row in judged["replication"].itertuples()]
    assert (len(findings), len(rows)) == (6, 9)
    assert [each for each in (*findings, judged["said"][0], *rows) if each not in readme] == []


@pytest.mark.parametrize(
    ("finding", "table", "rows", "change"),
    [
        (1, "05_base_rates", "model == 'baseline' and group == 'AAE'", {"low": 0.01}),
        (2, "05_base_rates", "model == 'case_2'", {"value": 0.1}),
        (3, "09_advice", "method == 'xia'", {"high": -0.01}),
        (3, "09_advice", "texts == 'Ordinary tweets' and group == 'WAE'", {"low": -0.01}),
        (3, "09_advice", "texts == 'Ordinary tweets'", {"method": "another"}),
        (4, "everyday_results", "metric == 'change' and group == 'WAE'", {"value": 0.02}),
        (5, "08_background_worth", "dataset == 'crehate'", {"low": 0.0}),
    ],
)
def test_a_finding_is_withheld_if_its_table_does_not_support_it(
    study, finding, table, rows, change
):
    path = study / "figures" / f"{table}.csv"
    results = pd.read_csv(path)
    results.loc[results.query(rows).index, list(change)] = list(change.values())
    results.to_csv(path, index=False)
    said = overview("finding")["said"]
    assert [number for number, text in enumerate(said, 1) if text == WITHHELD] == [finding]


def test_a_users_overview_has_their_rates_and_none_of_our_findings(study):
    own = Workspace(data="own")
    own.write_result("05_base_rates", pd.read_csv("figures/05_base_rates.csv").assign(value=0.123))
    own.write_result("06_accuracy", pd.read_csv("figures/06_accuracy.csv").assign(value=0.456))
    for choice in ("corpus", "culture_data"):
        found = overview("finding", "rates", **{choice: "own"})
        rates, accuracies = found["shown"]
        assert rates.loc["toxic_fpr", "AAE"].startswith("12.3")
        assert accuracies.loc["culture_mf", "post"].startswith("45.6")
        assert not any("**" in text for text in found["said"])


def test_the_published_headlines_are_those_of_the_committed_tables(monkeypatch):
    monkeypatch.chdir(ROOT)
    headlines = overview("headlines")["headlines"]
    recorded = pd.read_csv("runs/headlines.csv")
    pd.testing.assert_frame_equal(headlines.reset_index(), recorded, atol=1e-5)
    drawn = pick(pd.read_csv("figures/06_accuracy.csv"), model="id_logistic", protocol="post")
    assert headlines["Two ids: accuracy by post"] == pytest.approx(drawn["value"].item(), abs=1e-3)


def test_the_distance_from_the_published_figures_is_the_largest_one(capsys):
    compare = defined("00", "beside_published").beside_published
    published = pd.Series({"a": 0.11, "b": 0.23, "c": 0.3})
    compare(published, published)
    assert not capsys.readouterr().err
    compare(pd.Series({"a": 0.11, "b": 0.2296}), published)
    assert (
        'within 0.04 points of the published ones. The furthest is "b".' in capsys.readouterr().err
    )
