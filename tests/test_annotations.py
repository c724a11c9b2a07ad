"""Annotations as people publish them."""

import pandas as pd
import pytest

from hatelib import HatelibError
from hatelib.data import demo
from hatelib.data.annotations import load_annotations

ROWS = demo.annotations(posts=30, annotators=24, each=20)


@pytest.fixture
def load(tmp_path):
    def load(rows, sides=(), **options):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        for name, table in dict(sides).items():
            table.to_csv(tmp_path / f"{name}.csv", index=False)
            options[name] = tmp_path / f"{name}.csv"
        return load_annotations("own", tmp_path / "rows.csv", **options)

    return load


def ratings(odd):
    return ROWS.assign(label=(1 + 3 * ROWS["label"] + ROWS.index % 2).mask(ROWS.index < 7, odd))


def test_unsure_is_refused_until_it_is_skipped_and_then_counted(load):
    rows = ROWS.assign(label=ROWS["label"].map({0: "no", 1: "yes"}).mask(ROWS.index < 7, "Unsure"))
    with pytest.raises(HatelibError, match="skip_labels"):
        load(rows)
    data = load(rows, skip="unsure")
    assert data.records["label"].tolist() == ROWS["label"][7:].tolist()
    assert "Left out 7 judgement(s) labelled 'unsure'." in data.notes


@pytest.mark.parametrize("odd", [-1, 99])
def test_a_rating_off_the_scale_gets_a_note_whose_advice_works(load, odd):
    rows = ratings(odd).replace({"label": {4: 3, 5: 4}})
    (note,) = (each for each in load(rows, rating_threshold=3).notes if "outside" in each)
    assert note.startswith(f"7 rating(s) of {odd} ")
    data = load(rows, rating_threshold=3, skip=note.rpartition("=")[2].rstrip("."))
    assert data.records["label"].tolist() == ROWS["label"][7:].tolist()
    assert "outside" not in " ".join(data.notes)


@pytest.mark.parametrize("scale", [(-2, -1, 0, 1, 2), (1, 2, 4, 5), (0, 25, 50, 100), (-1, 0, 1)])
def test_a_plain_scale_gets_no_note(load, scale):
    rows = ROWS.assign(label=[scale[at % len(scale)] for at in ROWS.index])
    assert "outside" not in " ".join(load(rows, rating_threshold=scale[-1]).notes)


def test_ratings_without_a_threshold_name_it(load):
    with pytest.raises(HatelibError, match=r"ratings from 1 to 5.*rating_threshold"):
        load(ratings(1).rename(columns={"label": "rating"}))


def test_side_tables_give_what_one_table_would(load):
    rows = ROWS.assign(post_id=pd.factorize(ROWS["text"])[0])
    sides = {
        "text_file": rows[["text", "post_id"]].drop_duplicates()[::-1],
        "annotator_file": rows[["annotator", "region", "drink", "shift"]][::-1],
    }
    bare = rows[["post_id", "annotator", "label"]].assign(seconds=rows.index)
    joined, whole = load(bare, sides), load(ROWS)
    assert joined.texts == whole.texts
    pd.testing.assert_frame_equal(joined.records, whole.records)
    pd.testing.assert_frame_equal(joined.annotators, whole.annotators)
    people = sides["annotator_file"].drop_duplicates()
    short = load(bare, sides | {"annotator_file": people[2:]})
    assert "2 annotator(s) are not in annotator_file.csv." in short.notes
    assert short.annotators["region"].isna().sum() == 2
    with pytest.raises(HatelibError, match="differing rows for the annotator"):
        load(bare, sides | {"annotator_file": pd.concat([people, people.assign(region="x")])})
    with pytest.raises(HatelibError, match="annotator_column"):
        load(bare, sides | {"annotator_file": people.assign(annotator=range(len(people)))})


def test_six_annotators_with_no_attributes_load_and_say_what_cannot_be_run(load):
    data = load(ROWS[["text", "annotator", "label"]][:120])
    assert (data.has_attributes, data.protocols) == (False, ["annotation", "post"])
    assert len(data.notes) == 2


def test_too_few_annotators_to_stay_anonymous_are_refused(load):
    with pytest.raises(HatelibError, match="anonymous, 5 annotators"):
        load(ROWS[:80])


def test_zero_is_a_threshold(load):
    data = load(ROWS.assign(label=ROWS["label"] * 2 - 2 + ROWS.index % 2), rating_threshold=0)
    assert data.records["label"].tolist() == ROWS["label"].tolist()


PERSON = ROWS["annotator"].str[1:].astype(int)


def test_ids_stay_apart_or_are_refused_if_a_spreadsheet_rounded_them(load, tmp_path):
    ids = PERSON.map(lambda n: f"{n // 3 + 1}{['', '.0', ',000'][n % 3]}")
    assert len(load(ROWS.assign(annotator=ids)).annotators) == 24
    rounded = ROWS.assign(annotator=1.25e18 + 1e13 * (PERSON // 2))
    with pytest.raises(HatelibError, match="spreadsheet has rounded"):
        load(rounded)
    rounded[:30].to_excel(path := tmp_path / "rows.xlsx")
    with pytest.raises(HatelibError, match="spreadsheet has rounded"):
        load_annotations("own", path)


@pytest.mark.parametrize("options", [{}, {"attributes": "region,name,contact"}])
def test_a_column_that_identifies_people_is_no_attribute(load, options):
    contact = PERSON.map("p{}@example.invalid".format).where(PERSON < 3, "withheld")
    data = load(ROWS.assign(name=PERSON.map("Sam {}".format), contact=contact), **options)
    assert "region" in data.annotators
    assert {"name", "contact"}.isdisjoint(data.annotators)
    assert "example.invalid" not in " ".join(data.notes)


@pytest.mark.parametrize(
    ("ages", "expected"),
    [([1, 2, 3, 99], {"1", "2", "3", "99"}), ([20, 25, 30, 99], {"17–26", "27–36", "99"})],
)
def test_codes_are_not_years(load, ages, expected):
    data = load(ROWS.assign(age=PERSON.map(lambda n: ages[n % 4])))
    assert set(data.annotators["age"]) == expected


def test_an_emoji_makes_another_post_and_a_retweet_does_not(load):
    moods = ROWS["text"] + ROWS["label"].map({0: " 🙂", 1: " 😡"})
    data = load(
        ROWS.assign(text=moods.where(PERSON < 12, "RT @" + ROWS["annotator"] + ": " + moods))
    )
    assert data.records["post"].tolist() == pd.factorize(moods)[0].tolist()
    assert data.texts[0] == data.cleaned(moods[0]) == moods[0]


def test_exports_of_crowd_platforms_are_read_or_their_fault_is_named(tmp_path):
    body = ROWS[["annotator", "text", "label"]].to_csv(index=False, header=False)
    (path := tmp_path / "a.csv").write_text(f"WorkerId,Input.text,Answer.label,Approve\n{body}")
    assert load_annotations("own", path).records["label"].tolist() == ROWS["label"].tolist()
    imports = ",".join(['"{""ImportId"":""QID1""}"'] * 3)
    path.write_text(f"ResponseId,text,label\nResponse ID,Post,Is it hate?\n{imports}\n{body}")
    with pytest.raises(HatelibError, match="Delete those two rows"):
        load_annotations("own", path)
