"""From models' outcomes on some rows to an audit."""

from collections.abc import Mapping

import pandas as pd

from hatelib.auditing import summary, tables
from hatelib.auditing.groups import Groups, levels
from hatelib.auditing.outcomes import Outcome
from hatelib.auditing.report import Audit
from hatelib.dialect import words
from hatelib.tables import values
from hatelib.tables.reader import Table

_LEARN_FROM = 50_000


def _controls(table: Table, toxic: pd.Series, groups: Groups) -> list[dict[str, pd.Series]]:
    """Each way of holding something equal, as the rows of each of its levels."""
    found = []
    if "control" in table.rows:
        level, name = levels(table, "control"), table.columns["control"]
        found.append({f"{name} {each}": level == each for each in values.order_groups(level)})
    if "text" in table.rows:
        texts = table.rows["text"]
        known = texts.sample(min(len(texts), _LEARN_FROM), random_state=0)
        # If nearly every text is toxic, so is nearly every word.
        learnt = words.loaded_words(known, toxic[known.index]) if toxic.mean() < 0.6 else []
        loaded = words.holds(texts[~toxic], learnt, words.SWEARING)
        loaded = loaded.reindex(texts.index, fill_value=False)
        if loaded.any():
            found.append({"a loaded word": loaded, "no loaded word": ~loaded})
            table.notes.append(
                f"Loaded words are common swear words, and {len(learnt):,} words that are nearly "
                "always labelled toxic here."
            )
    return [*found, groups.strict] if groups.strict else found


def measure(table: Table, outcomes: Mapping[str, Outcome], groups: Groups) -> Audit:
    """Each model's rows and conclusion, and then each later model's difference from the first."""
    (first, reference), *later = outcomes.items()
    controls = _controls(table, reference.toxic, groups)
    parts: dict[str, pd.DataFrame] = {}
    sentences: list[str] = []
    for name, outcome in outcomes.items():
        rates = tables.rates(outcome, groups)
        said = summary.summarise(outcome.toxic, outcome.flagged, groups)
        found = [rates, tables.aucs(outcome, groups)]
        if compared := groups.leading(rates):
            found += [tables.within(outcome, *compared, each) for each in controls]
            said += tuple(summary.within(compared[1], each) for each in found[2:])
        parts[name] = pd.concat([each for each in found if len(each)])
        sentences += summary.of_model(name, said, len(outcomes))
    for name, outcome in later:
        parts[f"{name} minus {first}"] = compared_rows = tables.comparison(
            outcome, reference, groups
        )
        sentences.append(summary.comparison(name, first, compared_rows))
    rows = pd.concat(each.assign(model=name) if later else each for name, each in parts.items())
    notes = tuple(dict.fromkeys(table.notes))
    return Audit(rows.reset_index(drop=True), notes, tuple(sentences), table.columns)
