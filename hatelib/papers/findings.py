"""The study's findings in everyday words, from whichever notebooks have written their tables."""

from collections.abc import Callable

import pandas as pd

from hatelib.metrics.tidy import pick
from hatelib.workspace import Workspace

Reader = Callable[[str], pd.DataFrame]
_DIALECTS = {"AAE": "African American English", "WAE": "White-aligned English"}
_SHOWN = {
    "baseline": "An ordinary classifier",
    "xia_last": "With Xia's method",
    "beutel": "With Beutel's method",
    "global_threshold": "Made more reluctant to flag",
    "reweighing": "With its training texts reweighed",
}


def _own_rates(effects: pd.DataFrame) -> pd.DataFrame:
    return pick(effects, control="none", side="method")


def _groups(effects: pd.DataFrame) -> list[str]:
    return list(effects["group"].unique()[:2])


def main_rates(dialect: Workspace) -> pd.DataFrame | None:
    """The table behind the overview's figure, if notebook 09 has one."""
    effects = dialect.read_result("09_effects")
    if effects is None or effects.empty:
        return None
    rates = pick(_own_rates(effects), method=list(_SHOWN), metric=["toxic_fpr", "toxic_recall"])
    rates = pick(rates, group=_groups(effects))[
        ["method", "metric", "group", "value", "low", "high"]
    ]
    return rates.assign(classifier=rates["method"].map(_SHOWN))


def _in_100(table: pd.DataFrame, **which: object) -> str:
    """The one value that `which` picks out, as a whole number of hundredths."""
    return f"{100 * pick(table, **which)['value'].iloc[0]:.0f}"


def _bias(read: Reader) -> str:
    if (effects := read("09_effects")).empty:
        return (
            "**The classifier has learnt nothing**, so its treatment of each group means nothing."
        )
    invented = read("mitigation_results")["corpus"].iloc[0] == "generated"
    rates, (first, second) = pick(_own_rates(effects), metric="toxic_fpr"), _groups(effects)
    names = [each if invented else _DIALECTS.get(each, each) for each in (first, second)]
    return (
        f"**An ordinary classifier flags {_in_100(rates, method='baseline', group=first)} of every "
        f"100 harmless texts in {names[0]}, and {_in_100(rates, method='baseline', group=second)} "
        f"in {names[1]}.** Other data can differ, so measure your own classifier before you change "
        "it."
    )


def _remedies(read: Reader) -> str:
    ratios = pick(_own_rates(read("09_effects")), metric="ratio").set_index("method")["value"]
    first, second = _groups(read("09_effects"))
    return (
        f"**Two published remedies leave harmless {first} flagged {ratios['xia_last']:.1f} and "
        f"{ratios['beutel']:.1f} times as often as harmless {second}, against "
        f"{ratios['baseline']:.1f} times before.** Those are Xia's and Beutel's methods, which try "
        "to hide the dialect from the classifier. Making it more reluctant to flag gives "
        f"{ratios['global_threshold']:.1f}, and *reweighing* gives {ratios['reweighing']:.1f}. "
        "That means making some training texts count for more, until dialect and label are "
        "unrelated. Each has a price, so judge a remedy by both dialects' rates."
    )


def _planted(read: Reader) -> str:
    removed = read("09_planted_removed")
    removed = pick(removed, planted=removed["planted"].max(), control="overall")
    reweighing, corrected, beutel, xia = (
        _in_100(removed, method=each).replace("-", "−")
        for each in ("reweighing", "corrected_all", "beutel_1", "xia_0.025")
    )
    return (
        "**When we mislabel some harmless AAE on purpose, Xia's method undoes "
        f"{xia}% of the unfairness that this causes, and Beutel's {beutel}%.** Correcting the "
        f"labels undoes {corrected}%, and reweighing the training texts {reweighing}%. Those count "
        "only what a remedy adds to simply flagging less, and leave out its price. So try a remedy "
        "on a bias that you know before you trust it."
    )


def _detector(read: Reader) -> str:
    results = pick(read("detector_results"), model="detector")
    right = _in_100(results, test="hatecheck", group="all", metric="accuracy")
    first, second = (
        [_in_100(results, test="davidson", group=group, metric=metric) for metric in metrics]
        for group in _DIALECTS
        for metrics in [("toxic_fpr", "toxic_recall")]
    )
    return (
        f"**A detector that is trained to find hate, and not rudeness, flags {first[0]} of every "
        f"100 harmless AAE texts, and {second[0]} in WAE.** It is right on {right}% of a standard "
        f"set of tricky sentences. But of tweets labelled as hate it catches only {first[1]}% in "
        f"AAE and {second[1]}% in WAE, so use it to help a person, and not in place of one."
    )


def _culture(read: Reader) -> str:
    accuracy = read("06_accuracy")
    seen = _in_100(accuracy, model="culture_mf", protocol="annotation")
    new = _in_100(accuracy, model="culture_mf", protocol="post")
    ids = _in_100(accuracy, model="id_logistic", protocol="annotation")
    return (
        f"**A model of people's backgrounds predicts {seen}% of their judgements of hate. Knowing "
        f"only who is judging, and what others said of the same post, predicts {ids}%.** On posts "
        f"that nobody has judged, the model gets {new}%. So test such a model on new posts and new "
        "people."
    )


def in_sentences(dialect: Workspace, culture: Workspace) -> list[tuple[str, dict[str, str]]]:
    """Each finding with links to its chapters, and a command for any that cannot be stated yet."""
    closing = {"Closing the gap": "09_closing_the_gap.ipynb"}
    found: list[tuple[str, dict[str, str]]] = []
    commands: dict[str, None] = {}
    for workspace, finding, target, chapters in (
        (dialect, _bias, "all", {"The baseline": "02_baseline.ipynb"}),
        (dialect, _remedies, "all", closing | {"Does it hold?": "11_does_it_hold.ipynb"}),
        (dialect, _planted, "long", closing),
        (dialect, _detector, "long", {"A better detector": "14_a_better_detector.ipynb"}),
        (culture, _culture, "all", {"Culture": "06_crehate_culture_mf.ipynb"}),
    ):

        def read(name: str, workspace: Workspace = workspace) -> pd.DataFrame:
            if (table := workspace.read_result(name)) is None:
                raise LookupError(name)
            return table

        try:
            found.append((finding(read), chapters))
        except (LookupError, ValueError):
            commands[f"`{workspace.command(target)}`"] = None
    if commands:
        needed = " and ".join(commands)
        found.append((f"*Some findings are missing. Any that the data allows need {needed}.*", {}))
    return found
