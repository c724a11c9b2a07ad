"""They usually do. A fold differs from the others in its test texts as well as in its training,
while the seeds share their test texts."""

rows = pick(
    trials[0].table(), sampling="matched", method="baseline", metric="toxic_fpr", group="gap"
)
by_fold = rows.query("fold != 'all'")
show(wide(by_fold, "fold", "group", signed=True))
answer = by_fold["value"].tolist()
