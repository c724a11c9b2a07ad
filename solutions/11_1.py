"""They usually do. A fold differs from the others in its test texts as well as in its training,
while the seeds share their test texts."""

rows = pick(standard.by_seed("baseline")[workspace.profile.seed].table(), sampling="matched")
by_fold = pick(rows, metric="toxic_fpr", group="gap").query("fold != 'all'")
show(wide(by_fold, "fold", "group", signed=True))
answer = by_fold["value"].tolist()
