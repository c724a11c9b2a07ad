"""The overview's findings and headline figures, and the README's copy of the findings."""

from pathlib import Path

import pandas as pd
import pytest
from notebook_cells import code_cells, defined

from hatelib.metrics.tidy import pick

ROOT = Path(__file__).parents[1]


def overview(tag, **parameters):
    """Run the overview's cells that have a tag. Returns its variables, and all that it `said`."""
    variables, said = {}, []
    after = {
        "parameters": parameters,
        "setup": {"say": lambda text, **_: said.append(" ".join(text.split())), "said": said},
        tag: {},
    }
    for each, changes in after.items():
        for cell in code_cells("00"):
            if each in cell.metadata.get("tags", []):
                exec(cell.source, variables)
        variables |= changes
    return variables


def test_the_readmes_findings_are_those_of_the_committed_tables(monkeypatch):
    monkeypatch.chdir(ROOT)
    readme, said = " ".join((ROOT / "README.md").read_text().split()), overview("finding")["said"]
    assert (len(said), [text for text in said if text not in readme]) == (5, [])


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
    compare(pd.Series({"a": 0.1, "b": 0.2}), published)
    assert (
        'within 3.0 points of the published ones. The furthest is "b".' in capsys.readouterr().err
    )
