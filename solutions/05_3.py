"""The two models agree on most texts, and pairing cancels all that they agree on. Only the texts
on which they differ are left to chance."""

paired = results.contrast(
    (1, {**case_2, "method": "beutel"}), (-1, {**case_2, "method": "baseline"})
)
change = pick(paired, group=first, metric="toxic_fpr").iloc[0]
answer = change["high"] - change["low"]
show(wide(pick(scores, **case_2, group=first, metric="toxic_fpr"), "method", "metric"))
print(f"The paired interval is {100 * answer:.1f} points wide.")
