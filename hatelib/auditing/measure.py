"""From models' outcomes on some rows to an audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from hatelib.auditing import findings, pairs, summary, tables
from hatelib.auditing.groups import Groups, levels
from hatelib.auditing.outcomes import Outcome
from hatelib.auditing.report import Audit
from hatelib.auditing.wording import joined
from hatelib.dialect import words
from hatelib.tables import values
from hatelib.tables.reader import FRAME, Table

_LEARN_FROM = 50_000
# With no labels, every row is measured as if it were harmless, so its false flags are all its
# flags. Only these rows of the table are then kept, under the names that they deserve.
_WITHOUT_LABELS = {"toxic_fpr": "toxic_rate", "toxic_fpr_within": "toxic_rate_within"}


def _counted(table: Table, outcome: Outcome, groups: Groups) -> pd.Series:
    """The rows that count: of a text's copies in one group, the one with the middle score."""
    if "copy" not in table.rows or table.rows["copy"].is_unique:
        return pd.Series(True, table.rows.index)
    rows = table.rows[["text", "copy"]].assign(
        toxic=outcome.toxic, flagged=outcome.flagged, score=outcome.scores
    )
    # Words such as "[deleted]" stand for many texts. They alone get both labels and both decisions.
    is_placeholder = rows.groupby("text")[["toxic", "flagged"]].transform("nunique").eq(2)
    ranked = rows.sort_values(["flagged", "score"], kind="stable")
    same = [ranked["copy"], ranked["toxic"], *(each.group for each in groups.divisions)]
    copies = ranked.groupby(same, observed=True)["copy"]
    middle = copies.cumcount() == copies.transform("size") // 2
    return middle[rows.index] | is_placeholder.all(axis=1)


def _strata(table: Table) -> dict[str, pd.Series]:
    """The rows of each level of the user's control column, if there is one."""
    if "control" not in table.rows:
        return {}
    (level, _), name = levels(table, "control"), table.columns["control"]
    if missing := level.isna().sum():
        table.notes.append(f"{missing:,} row(s) have no {name}, and are in none of its levels.")
    return {f"{name} {each}": level == each for each in values.order_groups(level)}


def _controls(table: Table, toxic: pd.Series, groups: Groups) -> list[dict[str, pd.Series]]:
    """Our own ways of holding something equal, each as the rows of each of its levels."""
    found = []
    if "text" in table.rows:
        texts = table.rows["text"]
        known = texts.sample(min(len(texts), _LEARN_FROM), random_state=0)
        # If nearly every text is toxic, so is nearly every word.
        learnt = words.loaded_words(known, toxic[known.index]) if 0 < toxic.mean() < 0.6 else []
        loaded = words.holds(texts[~toxic], learnt, words.SWEARING)
        loaded = loaded.reindex(texts.index, fill_value=False)
        if loaded.any():
            found.append({"a loaded word": loaded, "no loaded word": ~loaded})
            also = f", and {len(learnt):,} words that are nearly always labelled toxic here"
            table.notes.append(f"Loaded words are common swear words{also if learnt else ''}.")
    return [each for each in (*found, groups.strict) if each]


@dataclass(frozen=True)
class _Part:
    """One model's `rows` of the table, its `sentences`, and the next `steps` that it calls for.

    Of several models, the one with the highest `urgency` is spoken of first.
    """

    rows: pd.DataFrame
    sentences: list[str]
    steps: list[str]
    urgency: tuple[bool, bool, tuple[bool, float]]


@dataclass(frozen=True)
class _Rows:
    """What is known of the audited rows, whichever model is asked about them.

    `partners` are among all the rows, and the rest is of those that are `counted`.
    """

    counted: pd.Series
    groups: Groups
    labelled: bool
    strata: dict[str, pd.Series]
    controls: list[dict[str, pd.Series]]
    partners: pairs.Partners

    def _findings(self, outcome: Outcome) -> findings.Findings:
        flagged, toxic = outcome.flagged, outcome.toxic
        if not self.labelled:
            return findings.find({findings.FLAGS: flagged}, self.groups, self.strata)
        flags = {findings.FALSE_FLAGS: flagged[~toxic], findings.CATCHES: flagged[toxic]}
        return findings.find(flags, self.groups, self.strata)

    def audit(self, whole: Outcome) -> _Part:
        """One model's part of the audit."""
        outcome = whole.only(self.counted)
        rates, aucs = tables.rates(outcome, self.groups), tables.aucs(outcome, self.groups)
        doubts, found = dict(summary.doubts(outcome, aucs)), self._findings(outcome)
        rows, said = [rates, aucs], [*doubts, *found.reversal]
        if self.partners:
            # Pairs are the sharper test, so "chance could explain that" is left for them to say.
            paired_rows, sentences = pairs.compare_pairs(whole, self.partners, self.groups)
            rows.append(paired_rows)
            said += [*sentences, *found.clear]
        elif outcome.flagged.nunique() > 1:
            said += [*found.clear, *found.unclear]
        said += [*found.small, summary.totals(outcome, self.labelled)]
        if compared := self.groups.leading(rates):
            texts = "harmless texts" if self.labelled else "texts"
            for control in filter(None, (self.strata, *self.controls)):
                rows.append(tables.within(outcome, *compared, control))
                said.append(summary.within(rows[-1], compared[1], self.groups, texts))
        steps = [*doubts.values(), *summary.next_steps(found, self.labelled, bool(self.partners))]
        largest = (found.lead.well_founded, found.lead.size) if found.lead else (False, 0.0)
        urgency = bool(doubts), bool(found.clear), largest
        return _Part(pd.concat([each for each in rows if len(each)]), said, steps, urgency)


def measure(
    table: Table, outcomes: Mapping[str, Outcome], groups: Groups, remarks: Sequence[str] = ()
) -> Audit:
    """Each model's rows and conclusion, and then each later model's difference from the first.

    `remarks` are more sentences for the summary, which come just before its next steps.
    """
    if len({each.scheme for each in outcomes.values()}) > 1:
        table.notes.append("So that they can be compared, all models are scored as toxic or not.")
        outcomes = {name: each.as_binary() for name, each in outcomes.items()}
    (first, reference), *later = outcomes.items()
    labelled, counted = "label" in table.rows, _counted(table, reference, groups)
    partners = pairs.find_partners(table, groups) if "pair" in table.rows else {}
    if not counted.all():
        remarks = [*remarks, summary.copies(table.rows["copy"], counted)]
    table, groups = replace(table, rows=table.rows[counted]), groups.only(counted)
    reference = reference.only(counted)
    strata, controls = _strata(table), _controls(table, reference.toxic, groups)
    audited = _Rows(counted, groups, labelled, strata, controls, partners)
    own = {name: audited.audit(outcome) for name, outcome in outcomes.items()}
    parts, sentences = {name: part.rows for name, part in own.items()}, list[str]()
    by_urgency = sorted(own, key=lambda name: own[name].urgency, reverse=True)
    for name in by_urgency:
        sentences += summary.of_model(name, own[name].sentences, len(own))
    for name, outcome in later:
        change = tables.comparison(outcome.only(counted), reference, groups)
        parts[f"{name} minus {first}"] = change
        sentences.append(summary.comparison(name, first, change, labelled))
    rows = pd.concat(each.assign(model=name) if later else each for name, each in parts.items())
    if not labelled:
        rows = rows[rows["metric"].str.startswith(("toxic_fpr", "pair_"))]
        rows = rows.replace({"metric": _WITHOUT_LABELS})
    # Every model's most pressing step comes before any model's second.
    in_turn = [step for at in range(3) for name in by_urgency for step in own[name].steps[at:][:1]]
    if "gap" in groups.shown:
        table.notes.append(f"The gap is {groups.shown['gap'].removeprefix('gap: ')}.")
    return Audit(
        rows.reset_index(drop=True),
        tuple(dict.fromkeys(table.notes)),
        (*sentences, *remarks, *summary.closing(in_turn)),
        table.columns,
        title=f"Audit of {joined(list(outcomes))}, on {table.name.replace(FRAME, 'a table')}",
        group_names=groups.shown,
    )
