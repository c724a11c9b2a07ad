"""Compare these with the table of rounds kept. They are the same wherever the round with the
fewest false positives is still a good classifier. Where they differ, look at the recall: a model
that flags less of everything has a low false-positive rate, and is no fairer for it."""

answer = []
for run in experiment.runs(candidates[0], sampling="biased"):
    debiased = run.history.query("phase == 'debias'")
    best = debiased.loc[debiased["fpr_aae"].idxmin()]
    answer.append(best["round"])
    print(f"fold {run.fold}: round {best['round']}, recall {best['toxic_recall']:.1%}")
