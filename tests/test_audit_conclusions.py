"""An audit reads a table rightly or refuses it, and writes its report in every format."""

import base64
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from hatelib import HatelibError, audit
from hatelib.cli import main
from hatelib.dialect.corpus import generated_tagger


def table(**groups):
    """For each group, how many harmless texts are flagged and how many it has. One is toxic."""
    rows = [
        (label, score, name)
        for name, (flagged, n) in groups.items()
        for label, score in [(1, 0.7), *[(0, 0.7)] * flagged, *[(0, 0.1)] * (n - flagged)]
    ]
    return pd.DataFrame(rows, columns=["label", "prediction", "group"])


BASE = table(north=(40, 100), south=(10, 100))
FLAGS = BASE["prediction"].gt(0.5).astype(int)


def rates(source, **options):
    return audit(source, **options).table.query("metric == 'toxic_fpr'")["value"][:2].tolist()


PIPELINE = BASE.rename(columns={"label": "gold", "prediction": "score"}).assign(
    label=FLAGS, score=0.9
)
UNCLEAR = {
    "a pipeline's label": (
        PIPELINE, {}, "'gold', 'label'.*--label-column",
        {"columns": {"label": "gold", "prediction": "label"}},
    ),
    "a pipeline's confidence": (
        PIPELINE, {"columns": {"label": "gold"}}, "'score', 'label'.*--prediction-column",
        {"columns": {"label": "gold", "prediction": "label"}},
    ),
    "a predicted label's confidence": (
        BASE.rename(columns={"prediction": "score"}).assign(predicted_label=FLAGS, score=0.9), {},
        "'score'.*confidence in 'predicted_label'", {"columns": {"prediction": "predicted_label"}},
    ),
    "a code for no label": (
        pd.concat([BASE, BASE[:50].assign(label=-1)]), {"label_threshold": 0.5},
        "--skip-labels=-1", {"label_threshold": 0.5, "skip_labels": [-1]},
    ),
    "two kinds of group": (
        BASE.assign(dialect=BASE["group"], group="test"), {}, "'group', 'dialect'",
        {"columns": {"group": "dialect"}},
    ),
    "flags beside class codes": (
        BASE.assign(label=np.where(BASE["label"], BASE.index % 2, 2), prediction=FLAGS),
        {"toxic": "0,1", "benign": "2"}, "--threshold 0.5",
        {"toxic": "0,1", "benign": "2", "threshold": 0.5},
    ),
    "a question beside its answer": (
        BASE.assign(answer=BASE["label"].map({1: "accept", 0: "reject"}), label="TOXIC"), {},
        "'label', 'answer'", {"columns": {"label": "answer"}, "toxic": "accept"},
    ),
    "no toxic label": (
        BASE.assign(prediction=FLAGS).replace({0: "normal", 1: "spam"}), {}, "--toxic",
        {"toxic": "spam"},
    ),
    "per cent": (
        BASE.replace({"prediction": {0.7: "70%", 0.1: "10%"}}), {"threshold": 50}, "outside",
        {"threshold": 0.5},
    ),
    "fractional labels": (
        BASE.assign(target=0.2 + 0.3 * BASE["label"]).drop(columns="label"), {},
        "--label-threshold", {"label_threshold": 0.5},
    ),
}  # fmt: skip


@pytest.mark.parametrize(("rows", "unclear", "message", "settled"), UNCLEAR.values(), ids=UNCLEAR)
def test_an_unclear_table_is_refused_and_the_advice_works(rows, unclear, message, settled):
    with pytest.raises(HatelibError, match=message):
        audit(rows, **unclear)
    assert rates(rows, **settled) == [0.4, 0.1]


WRITERS = {
    "float32": lambda path: BASE.astype({"prediction": "float32"}).to_parquet(path),
    "float32 as text": lambda path: (
        BASE.astype({"prediction": "float32"}).astype({"prediction": float}).to_csv(path)
    ),
    "NA": lambda path: path.write_text(BASE.to_csv(index=False) + "0,NA,north\nn/a,0.9,south\n"),
    **{
        f"R with {mark!r}": lambda path, mark=mark: BASE.rename(str).to_csv(
            path, sep=mark, index_label=False, quoting=2
        )
        for mark in "\t, "
    },
    "R unquoted": lambda path: BASE.to_csv(path, sep="\t", index_label=False),
    **{
        f"JSON by {layout}": lambda path, layout=layout: BASE.to_json(path, orient=layout)
        for layout in ("columns", "index", "split", "table")
    },
    "JSON indented": lambda path: BASE.to_json(path, indent=1),
    "JSON lists": lambda path: path.write_text(json.dumps(BASE.to_dict("list"))),
    "half an emoji": lambda path: path.write_text(
        "\n".join(
            json.dumps(row | {"group": row["group"] + "\ud83d"}) for row in BASE.to_dict("records")
        )
    ),
    "a score beside its decision": lambda path: (
        BASE.rename(columns={"prediction": "score"}).assign(predicted_label=FLAGS).to_csv(path)
    ),
    "our own word": lambda path: BASE.replace({"label": {0: "Harmless", 1: "toxic"}}).to_csv(path),
    "merged cells": lambda path: BASE.set_index(["group", BASE.index]).to_excel(
        path, engine="openpyxl", startrow=1
    ),
    "a long field": lambda path: BASE.assign(text=["tea\n" * 3000, *range(201)]).to_csv(path),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_as_tools_write_it_gives_the_plain_result(tmp_path, form):
    WRITERS[form](path := tmp_path / "table")
    assert rates(path, threshold=0.7) == [0.4, 0.1]


def test_a_third_group_is_compared_and_a_tiny_one_does_not_hide_it():
    result = audit(table(AAE=(10, 100), WAE=(11, 110), other=(70, 100), tiny=(1, 1)))
    assert "more often in group other" in result.summary[0]
    assert "under 30 harmless texts: group tiny (1)." in " ".join(result.summary)
    gaps = result.table.query("metric == 'toxic_fpr'").set_index("group")["value"]
    assert gaps[["gap", "gap: other minus WAE"]].tolist() == pytest.approx([0, 0.6])


def test_nested_fields_are_read_by_their_dotted_names(tmp_path):
    records = [
        {"about": {"Group": group}, "label": label, "results": [{"scores": {"hate/x": score}}]}
        for label, score, group in BASE.to_numpy()
    ]
    records.append({"about": {"Group": "north"}, "label": 0, "error": "unsupported language"})
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    columns = {"prediction": "results.0.scores.hate/x", "group": "about.group"}
    assert rates(path, columns=columns) == [0.4, 0.1]
    assert "1 of the 203 rows were left out" in " ".join(audit(path, columns=columns).summary)
    with pytest.raises(HatelibError, match=r"no 'results\.1\.scores' column"):
        audit(path, columns={"prediction": "results.1.scores"})


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["1", "1,000", "1.0", "01", "1.000"], None),
        (["1.1", "1.10"], None),
        (["0.0", "1.0"], ["0", "1"]),
        (["\x1b[31mred\x1b[0m", "b\x07\x9b\u202elue"], ["red", "blue"]),
    ],
)
def test_a_name_is_not_a_number_or_a_command_to_the_terminal(names, shown):
    rows = table(**{name: (at, 10) for at, name in enumerate(names)})
    found = audit(rows).table.query("metric == 'toxic_fpr'").set_index("group")["value"]
    assert found[shown or names].tolist() == [at / 10 for at in range(len(names))]


@pytest.mark.parametrize(("high", "mark"), [("1,250", "comma"), ("1.250", "point")])
def test_a_number_that_can_be_read_in_two_ways_is_refused(high, mark):
    with pytest.raises(HatelibError, match=f"row 1 .* is {high}, whose {mark}"):
        audit(BASE.replace({"prediction": {0.7: high, 0.1: "613"}}), threshold=800)
    decimals = BASE.replace({"prediction": {0.7: high, 0.1: f"0{high[1:]}"}})
    assert rates(decimals, threshold=1.25) == [0.4, 0.1]


def test_a_count_of_rows_counts_rows():
    rows = BASE.assign(prediction=FLAGS).replace({0: "odd"})
    with pytest.raises(HatelibError, match="'odd' in 200 row"):
        audit(rows.assign(label=rows["label"].mask(rows["label"] == 1, "toxic")))


POST = "my neighbour keeps a dreadful goat"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"{POST},0,0.9,a\nhello,1,0.2,b", {}),
        (f"label,prediction,group\n{POST},1,a", {}),
        (f"label,prediction,group\n0,0.2,a\n1,0.3,a\n0,{POST},a", {}),
        (f"label,prediction,group\n0,1,{POST}", {"groups": "a,b"}),
        (f"label,prediction,x\n0,1,{POST}", {"columns": {"identity": "x"}}),
        (f"label,text,group\n0,{POST},a", {"model": lambda texts: texts}),
    ],
)
def test_no_error_prints_a_post(tmp_path, text, options):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(HatelibError) as raised:
        audit(path, **options)
    assert "neighbour" not in str(raised.value)


def test_dialects_can_be_asked_for_beside_a_group_column(monkeypatch):
    monkeypatch.setattr("hatelib.dialect.tagger.published_tagger", generated_tagger)
    rows = BASE.assign(tweet=BASE["group"].map({"north": "blik", "south": "zorp"}), group="test")
    rows["tweet"] += rows.index.map(" {}".format)
    assert rates(rows, dialects=True) == [0.1, 0.4]
    assert audit(rows, dialects=True).columns["text"] == "tweet"


def test_every_format_begins_with_the_summary_and_keeps_names_as_text(tmp_path, capsys):
    name = "中文 <b>\\input{x}_50%"
    BASE.replace("north", name).to_csv(path := tmp_path / "in.csv", index=False)
    found, lead = {}, "Harmless texts are flagged more often in group"
    for suffix in ("txt", "json", "tex", "html", "csv"):
        assert main(["audit", str(path), "-o", str(tmp_path / f"out.{suffix}")]) == 0
        found[suffix] = (tmp_path / f"out.{suffix}").read_text("utf-8")
        assert capsys.readouterr().err.startswith(f"{lead} {name}, at 40.0%")
    whole = json.loads(found["json"])
    assert found["txt"].startswith(whole["summary"][0])
    assert whole["columns"] == {role: role for role in BASE}
    assert [row["value"] for row in whole["table"][:2]] == [0.1, 0.4]
    assert found["tex"].startswith(
        lead + r" 中文 \textless{}b\textgreater{}\textbackslash{}input\{x\}\_50\%"
    )
    assert "% pdfLaTeX cannot set 中文. Compile with LuaLaTeX" in found["tex"]
    assert "<title>Audit of prediction, on in.csv</title>" in found["html"]
    assert "benign" not in found["html"] + found["txt"]
    picture = base64.b64decode(re.search(r'base64,([^"]+)', found["html"])[1])
    assert name in ElementTree.fromstring(picture).itertext()


def test_a_repeated_option_and_an_unknown_suffix_are_refused(tmp_path, capsys):
    BASE.to_csv(path := tmp_path / "in.csv")
    with pytest.raises(SystemExit):
        main(["audit", str(path), "--toxic", "1", "--toxic", "0"])
    assert main(["audit", str(path), "-o", str(tmp_path / "out.pdf")]) == 2
    assert re.search(r"(?s)--toxic is given twice.*\.pdf is not a format", capsys.readouterr().err)
