"""Folds can differ by several points. One fold has a fraction of the harmless texts, and its own
luck in training, so a single split could make the gap look much larger or smaller than it is."""

mine = pick(table, classes="all", sampling="natural", method="baseline")
by_fold = pick(mine, metric="toxic_fpr", group="gap").query("fold != 'all'")
show(wide(by_fold, "fold", "group", signed=True))
answer = by_fold["value"].tolist()
