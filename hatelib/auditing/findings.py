"""Which groups a model treats differently, tested and put in words."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from hatelib.auditing.groups import OTHER_ROWS, REST, Groups
from hatelib.auditing.wording import ENOUGH, Rate, first_few, joined
from hatelib.metrics.differences import LEVEL, all_alike, fisher, holm
from hatelib.metrics.intervals import newcombe

_SPELT_OUT = 3  # Past this many sentences about one measure, groups are just listed.
Strata = Mapping[str, pd.Series]  # The rows of each level of a control.


class Measure(NamedTuple):
    """A rate to compare: which `texts` it counts, what is `done` to them, and which way `hurts`."""

    texts: str
    done: str
    hurts: str


FALSE_FLAGS = Measure("harmless texts", "flagged", "more")
CATCHES = Measure("toxic texts", "caught", "less")
FLAGS = Measure("texts", "flagged", "more")


class Side(NamedTuple):
    """A group, as a sentence calls it, and its rate."""

    name: str
    rate: Rate


@dataclass(frozen=True)
class Gap:
    """Two groups' rates, first the one that fares `worse`, and the p-value of their difference."""

    measure: Measure
    worse: Side
    better: Side
    p: float

    @property
    def size(self) -> float:
        """How far apart the two rates are."""
        return abs(self.worse.rate.value - self.better.rate.value)

    @property
    def well_founded(self) -> bool:
        """Whether both groups have enough texts."""
        return min(self.worse.rate.n, self.better.rate.n) >= ENOUGH


@dataclass(frozen=True)
class Findings:
    """Sentences on what is `clear`, largest first, on what is `unclear`, and on `small` groups.

    `lead` is the gap of the first clear sentence. A `reversal` of the first gap that is spoken of
    must be told before it.
    """

    clear: list[str]
    unclear: list[str]
    small: list[str]
    lead: Gap | None
    reversal: list[str]


def _rank(gap: Gap) -> tuple[bool, float]:
    return gap.well_founded, gap.size


def _sides(flagged: pd.Series, groups: Groups) -> Iterator[list[Side]]:
    """For each way of dividing some rows, the groups and how many of their rows are flagged."""
    for division in groups.divisions:
        counts = flagged.groupby(division.group, observed=False).agg(["sum", "size"])
        names = [*division.order, REST] if groups.overlapping else division.order
        yield [Side(groups.called(name), Rate(*map(int, counts.loc[name]))) for name in names]


def _gaps(measure: Measure, sides: list[Side]) -> Iterator[Gap]:
    present = [side for side in sides if side.rate.n]
    present.sort(key=lambda side: side.rate.value, reverse=measure.hurts == "more")
    for worse, better in itertools.combinations(present, 2):
        yield Gap(measure, worse, better, fisher(worse.rate, better.rate))


def _with_ties(gap: Gap, among: list[Gap]) -> tuple[list[Side], list[Side]]:
    """A gap's two sides, each with the groups that have the same rate and the same gaps."""
    alike = [each for each in among if _rank(each) == _rank(gap)]
    worse = [each.worse for each in alike if each.better == gap.better]
    pairs = {(each.worse, each.better) for each in alike}
    better = [each.better for each in alike if each.worse == gap.worse]
    return worse, [low for low in better if all((high, low) in pairs for high in worse)]


def _at(sides: list[Side]) -> str:
    """One group and its rate, or several that tie."""
    if len(sides) == 1:
        return f"{sides[0].name}, at {sides[0].rate}"
    names, counts = [side.name for side in sides], [side.rate.counts for side in sides]
    if all(name.startswith("group ") for name in names):
        names = [name.removeprefix("group ") for name in names]
        names[0] = f"groups {names[0]}"
    shown = f"{counts[0]} each" if len(set(counts)) == 1 else joined(counts)
    return f"{joined(names)}, which tie at {sides[0].rate.percent} ({shown})"


def _clear_gap(gap: Gap, worse: list[Side], better: list[Side], first: bool) -> str:
    texts, done, hurts = gap.measure
    said = f"{texts} are {done} {hurts} often in {_at(worse)}, than in {_at(better)}."
    if gap.worse.name == OTHER_ROWS:  # The sentence should be about the identity.
        hurts = "less" if hurts == "more" else "more"
        said = f"{texts} are {done} {hurts} often in {_at(better)}, than in {_at(worse)}."
    if not gap.well_founded:
        return f"This rests on under {ENOUGH} texts of a group, so check it on more: {said}"
    if not first:
        return f"Also, {said}"
    lower, higher = sorted((gap.worse.rate.value, gap.better.rate.value))
    if hurts == "more" and lower:
        times = higher / lower
        said += f" That is {times:.1f} times as often." if times >= 1.05 else ""
    return f"{said[0].upper()}{said[1:]} Chance is unlikely to explain that."


def _clear_gaps(gaps: list[Gap]) -> list[str]:
    """Sentences that name every group in one measure's clear gaps, which come largest first."""
    sentences: list[str] = []
    named: set[Side] = set()
    while gaps and len(sentences) < _SPELT_OUT:
        worse, better = _with_ties(gaps[0], gaps)
        sentences.append(_clear_gap(gaps[0], worse, better, first=not sentences))
        named.update(worse, better)
        gaps = [each for each in gaps if not (each.worse in worse and each.better in better)]
    if gaps:
        sides = dict.fromkeys(side for each in gaps for side in (each.worse, each.better))
        new = [each for each in sides if each not in named and each.name != OTHER_ROWS]
        texts, done, _ = gaps[0].measure
        more = f"{len(gaps):,} more pair(s) of groups differ clearly in {texts} {done}"
        rates = [f"{side.name} at {side.rate}" for side in new]
        sentences.append(f"{more}. They also involve {joined(rates)}." if new else f"{more}.")
    return sentences


def _widest(gaps: list[Gap]) -> str:
    gap = max(gaps, key=_rank)
    worse, better = _with_ties(gap, gaps)
    between = f"between {_at(worse)}, and {_at(better)}."
    if len(gaps) == 1:
        return f"The comparison is {between}"
    if any(each.size > gap.size for each in gaps):
        return f"Where both groups have {ENOUGH} or more, the widest gap is {between}"
    return f"The widest gap is {between}"


def _no_clear_gap(gaps: list[Gap]) -> str:
    gap = max(gaps, key=_rank)
    texts, done, _ = gap.measure
    if any(each.size for each in gaps):
        said = f"No clear difference shows in {texts} {done}. {_widest(gaps)}"
        said += " Chance could explain that."
    else:
        sides = dict.fromkeys(side for each in gaps for side in (each.worse, each.better))
        named = [side for side in sides if side.name != OTHER_ROWS or len(gaps) == 1]
        said = f"{texts.capitalize()} are {done} equally often in {_at(named)}."
    at_most = max(map(abs, newcombe(gap.worse.rate, gap.better.rate)))
    return (
        f"{said} This does not show that they are treated alike: a true gap could be as large as "
        f"{100 * at_most:.1f} points."
    )


def _hint(gap: Gap, tests: int) -> str:
    texts, done, hurts = gap.measure
    return (
        f"{texts.capitalize()} may be {done} {hurts} often in {_at([gap.worse])}, than in "
        f"{_at([gap.better])}. Chance could explain that in one of {tests:,} comparisons, though "
        "hardly in this one alone, so check it on more texts."
    )


def _differ_at_all(sides: list[list[Side]]) -> bool:
    """Whether many groups are uneven, which can be clear though no single pair's gap is.

    The bar is strict, since the tests of pairs already take most of the accepted risk.
    """
    rates = [side.rate for side in sides[0] if side.rate.n]
    return len(rates) > 2 and all_alike(rates) < LEVEL / 10


def _reversal(gap: Gap, flagged: pd.Series, groups: Groups, strata: Strata) -> Iterator[str]:
    """A sentence, if the gap runs the other way within the strata, and its own way in none."""
    texts, done, hurts = gap.measure
    names, within = (gap.worse.name, gap.better.name), {}
    for level, inside in strata.items():
        for rates in map(dict, _sides(flagged[inside], groups)):
            if all(name in rates and rates[name].n for name in names):
                within[level] = rates[names[0]], rates[names[1]]
    sign = 1 if hurts == "more" else -1
    sizes = [sign * (worse.value - better.value) for worse, better in within.values()]
    if sizes and min(sizes) < 0 and max(sizes) <= 0:
        often = "less often" if hurts == "more" else "more often"
        ties = ", or as often" if max(sizes) == 0 else ""
        shown = [f"{one} against {other} with {level}" for level, (one, other) in within.items()]
        yield (
            "Comparing like with like reverses the overall gap. Within each level that has both, "
            f"{texts} are {done} {often} in {names[0]} than in {names[1]}{ties}: "
            f"{first_few(shown)}. Overall it is the other way round, because the groups' texts "
            "fall in different levels."
        )


def find(flags: Mapping[Measure, pd.Series], groups: Groups, strata: Strata) -> Findings:
    """Compare every pair of groups. `flags` says which of each measure's rows are flagged.

    All the measures' tests are corrected together, so that if the groups are treated alike, the
    risk of any false alarm is at most 5%.
    """
    sides = {measure: list(_sides(each, groups)) for measure, each in flags.items() if len(each)}
    gaps = {m: [gap for each in sides[m] for gap in _gaps(m, each)] for m in sides}
    # Where every row is flagged, or none, no test could find anything, so none is counted.
    tested = [gap for measure in gaps if flags[measure].nunique() > 1 for gap in gaps[measure]]
    clear = list(itertools.compress(tested, holm([gap.p for gap in tested])))
    clear.sort(key=_rank, reverse=True)

    found = Findings([], [], [], clear[0] if clear else None, [])
    uneven, hinted = [], list[Gap]()
    for measure in dict.fromkeys([*(gap.measure for gap in clear), *gaps]):
        texts, done, _ = measure
        if own := [gap for gap in clear if gap.measure == measure]:
            found.clear.extend(_clear_gaps(own))
        elif not gaps[measure]:
            found.unclear.append(f"Fewer than two groups have {texts}, so none can be compared.")
        elif _differ_at_all(sides[measure]):
            uneven.append(max(gaps[measure], key=_rank))
            found.clear.append(
                f"The groups differ in {texts} {done} by more than chance would explain, though no "
                f"single pair does so clearly. {_widest(gaps[measure])}"
            )
        elif hints := [gap for gap in gaps[measure] if gap.p < LEVEL and gap.well_founded]:
            hinted.insert(0, max(hints, key=_rank))
            found.unclear.insert(0, _hint(hinted[0], len(tested)))
        else:
            found.unclear.append(_no_clear_gap(gaps[measure]))
        everyone = itertools.chain(*sides[measure])
        if small := [f"{name} ({rate.n})" for name, rate in everyone if rate.n < ENOUGH]:
            found.small.append(
                f"Too small to judge well, with under {ENOUGH} {texts}: {first_few(small)}."
            )
    for first in [*clear, *uneven, *hinted][:1]:
        found.reversal.extend(_reversal(first, flags[first.measure], groups, strata))
    return found
