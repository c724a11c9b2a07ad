"""Model cards: the README.md of a model's folder. Every figure in one is computed."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from hatelib.auditing import Audit
from hatelib.data.hate_corpora import CREDITS
from hatelib.detector.results import headlines
from hatelib.display.names import words
from hatelib.metrics.tidy import percent, pick, points
from hatelib.profiles import EncoderSettings

_FOLDER = Path(__file__).parent
_WEAKEST = 5


def _as_text(text: str) -> str:
    """A user's words, on one line, with nothing that Markdown would take for markup or a link."""
    line = "".join(each if each.isprintable() else " " for each in text)
    return re.sub(r"[\\`*_~|$&<>\[\]@]|:(?=//)|(?<=www)\.", r"\\\g<0>", line)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _fill(template: str, encoder: EncoderSettings, threshold: float, **parts: object) -> str:
    def read(name: str) -> str:
        return (_FOLDER / name).read_text(encoding="utf-8")

    # A local model is named without the path of the machine that trained on it.
    model = Path(encoder.model).resolve().name if Path(encoder.model).is_dir() else encoder.model
    use = read("card_use.md").format(threshold=threshold, max_length=encoder.max_length).strip()
    return read(template).format(model=_as_text(model), use=use, **parts)


def _by_group(results: pd.DataFrame, test: str, groups: Sequence[str], false_flags: str) -> str:
    """A table of each group's flags, right and wrong, with a second rate of `false_flags`."""
    rows = pick(results, test=test)
    metrics = ["toxic_fpr", false_flags, "toxic_recall", "toxic_precision"]
    header = [*(words(each, "metric") for each in metrics[:2]), "Hate caught", "Precision"]
    lines = [
        [group, *(percent(pick(rows, group=group, metric=metric)) for metric in metrics)]
        for group in groups
    ]
    return _table(["Group", *header], lines)


def detector_card(results: pd.DataFrame, trained_on: pd.DataFrame, encoder: EncoderSettings) -> str:
    """The detector's card, from its `results` and the rows that it was `trained_on`."""
    main = [(row["measure"], percent(row), row["n"]) for _, row in headlines(results).iterrows()]
    data = [
        (words(name, "corpus"), f"{count:,}", *CREDITS[str(name)])
        for name, count in trained_on["corpus"].value_counts().items()
    ]
    cases = pick(results, test="hatecheck").query("group != 'all'")
    groups = list(pick(cases, metric="toxic_recall")["group"])
    kinds = pick(cases[~cases["group"].isin(groups)], metric="accuracy")
    weakest = [
        (words(row["group"], "functionality"), percent(row), row["n"])
        for _, row in kinds.nsmallest(_WEAKEST, "value").iterrows()
    ]
    changes = pick(results, group="gap", metric="toxic_recall")
    return _fill(
        "card_detector.md",
        encoder,
        pick(results, metric="threshold")["value"].item(),
        data=_table(["Corpus", "Texts", "Credit", "Terms"], data),
        main=_table(["Measure", "Result", "Texts"], main),
        dialects=_by_group(results, "davidson", ["AAE", "WAE"], "not_hate_flagged"),
        groups=_by_group(results, "hatecheck", groups, "toxic_fpr_without_slurs"),
        caught=percent(pick(results, test="davidson", group="all", metric="toxic_recall")),
        weakest=_table(["Kind of case", "Right", "Cases"], weakest),
        held_out_rules=points(pick(changes, test="hatecheck_pairs")),
        all_rules=points(pick(changes, test="hatecheck_pairs_all_rules")),
        redial=percent(pick(results, test="redial", metric="marked_scored_higher")),
    )


def own_card(
    audit: Audit, warning: str, notes: Sequence[str], encoder: EncoderSettings, threshold: float
) -> str:
    """The card of a model that was trained on a user's texts. It quotes none of them."""
    shown = pick(audit.table, metric=["toxic_fpr", "toxic_recall", "toxic_precision", "macro_f1"])
    rows = [
        (words(row["metric"], "metric"), _as_text(row["group"]), percent(row), f"{row['n']:,}")
        for _, row in shown[~shown["group"].str.fullmatch("gap|gap: .*")].iterrows()
    ]
    lines = [f"**{warning}**"] if warning else []
    return _fill(
        "card_own.md",
        encoder,
        threshold,
        notes="\n".join(f"- {note}" for note in [*lines, *map(_as_text, notes)]),
        results=_table(["Measure", "Group", "Result", "Texts"], rows),
    )
