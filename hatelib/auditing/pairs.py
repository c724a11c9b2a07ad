"""Paired texts, such as one sentence in two dialects. Each is compared with its own partner."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from hatelib.auditing.groups import Groups
from hatelib.auditing.outcomes import Outcome
from hatelib.auditing.wording import Rate
from hatelib.errors import HatelibError
from hatelib.metrics.differences import holm
from hatelib.metrics.groups import COLUMNS
from hatelib.metrics.intervals import wilson
from hatelib.tables.reader import Table

Partners = dict[tuple[str, str], pd.DataFrame]
_WINS = {"pair_scored_higher": "scores higher", "pair_flagged_alone": "alone is flagged"}


@dataclass(frozen=True)
class _Contest:
    """In how many pairs each of two groups' texts comes out above the other's, by some `metric`."""

    metric: str
    sides: tuple[str, str]
    wins: tuple[Rate, Rate]

    @property
    def p(self) -> float:
        """The sign test: if the group made no difference, each side would win half the time."""
        from scipy.special import bdtr  # scipy.stats takes longer to load than an audit does.

        first, second = (each.hits for each in self.wins)
        return min(1.0, 2 * float(bdtr(min(first, second), first + second, 0.5)))


def find_partners(table: Table, groups: Groups) -> Partners:
    """For each gap's two groups, a table of row numbers: a line a pair, and a column a side."""
    (division,) = groups.divisions
    rows = pd.DataFrame({"pair": table.names("pair"), "group": division.group})
    rows = rows[rows["pair"].notna() & ~rows.duplicated(keep=False)].reset_index(names="row")
    partners: Partners = {}
    for sides in division.gaps.values():
        first, second = (rows[rows["group"] == side].set_index("pair")["row"] for side in sides)
        if len(both := pd.concat([first, second], axis=1, join="inner", keys=sides)):
            partners[sides] = both
    if not partners:
        raise HatelibError(
            f"No two rows of {table.name} make a pair. The two texts of a pair need different "
            f"groups, and a value of {table.columns['pair']!r} that they share with no other text "
            "of those groups. With over two groups, name the two sides with --groups."
        )
    paired = pd.concat([each.stack() for each in partners.values()]).nunique()
    if alone := len(table.rows) - paired:
        table.notes.append(
            f"{alone:,} row(s) have no partner, or several. They count in the groups' rates, and "
            "are left out of the pairs."
        )
    if "copy" in table.rows:  # A pair whose texts are both copies of another's is no new evidence.
        for sides, both in partners.items():
            partners[sides] = both[~both.apply(lambda e: e.map(table.rows["copy"])).duplicated()]
    return partners


def _contests(outcome: Outcome, partners: Partners) -> Iterator[_Contest]:
    for metric, answers in zip(_WINS, (outcome.scores, outcome.flagged), strict=True):
        if answers is not None:
            for sides, rows in partners.items():
                first, second = (answers.loc[rows[side]].set_axis(rows.index) for side in sides)
                yield _Contest(metric, sides, (Rate.of(first > second), Rate.of(second > first)))


def compare_pairs(
    outcome: Outcome, partners: Partners, groups: Groups
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of the audit's table about pairs, and a sentence on each, the clear ones first."""
    contests = list(_contests(outcome, partners))
    verdicts = zip(contests, holm([each.p for each in contests]), strict=True)
    rates: dict[tuple[str, str], Rate] = {}
    sentences = []
    for contest, clear in sorted(verdicts, key=lambda each: not each[1]):
        (first, second), (wins, losses) = contest.sides, contest.wins
        rates[f"{first} against {second}", contest.metric] = wins
        rates[f"{second} against {first}", contest.metric] = losses
        said = (
            f"the text from {groups.called(first)} {_WINS[contest.metric]} in {wins} of the pairs, "
            f"and the text from {groups.called(second)} in {losses}."
        )
        if contest.metric == "pair_flagged_alone":
            flipped = Rate(wins.hits + losses.hits, wins.n)
            rates[f"{first} against {second}", "pair_flipped"] = flipped
            said = f"The decision flips within {flipped} of the pairs: {said}"
        else:
            said = f"Compared with its partner, {said}"
        if wins != losses:
            chance = "is unlikely to" if clear else "could"
            said += f" Chance {chance} explain so uneven a split."
        sentences.append(said)
    rows = [(*key, rate.value, *wilson(*rate), rate.n) for key, rate in rates.items()]
    return pd.DataFrame(rows, columns=COLUMNS), sentences
