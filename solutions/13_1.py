"""The gap is zero, and the model is useless. So the summary says first that every row is flagged,
and that this says nothing of fairness."""

everything = audit(toy, model=lambda texts: [True] * len(texts))
print(everything.summary[0])
answer = pick(everything.table, metric="toxic_fpr", group="gap")["value"].item()
