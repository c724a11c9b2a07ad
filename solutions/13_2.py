"""With two groups, one's BPSN is the other's BNSP. If a model scores one dialect higher across the
board, the other's harmless texts sit low, and are easy for the first's toxic ones to outscore."""

rows = pick(table, model="Baseline", metric=["auc", "bpsn_auc", "bnsp_auc"], group=[first, second])
show(wide(rows, "group", "metric"))
answer = pick(rows, group=second, metric="bpsn_auc")["value"].item()
