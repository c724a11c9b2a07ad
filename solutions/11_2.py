"""If the seeds lie on both sides of zero, or further apart than their mean is from it, one seed
could have suggested an effect that is only the luck of training."""

rows = pick(by_seed, finding="gap_change", sampling="matched", method="beutel")
show(wide(rows, "trial", "method", signed=True))
answer = rows["value"].mean()
