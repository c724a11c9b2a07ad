# 1. Nearly all of a good classifier's parity gap is in the labels already.
labels, dialects = natural["label"], natural["dialect"]
ideal = group_metrics(labels, labels, group=dialects, scheme=scheme, groups=(first, second))
actual = pick(scores, classes="all", sampling="biased", method="baseline", metric="parity_gap")
print("perfect:", percent(pick(ideal, metric="parity_gap")), "baseline:", percent(actual))

# 2. Any gap closes if almost nothing is flagged.
fpr_gaps = pick(sweep, metric="toxic_fpr", group="gap").set_index("threshold")["value"]
show(
    wide(
        pick(sweep, threshold=[0.5, fpr_gaps.abs().idxmin()]).drop_duplicates(),
        "threshold",
        ["metric", "group"],
    )
)

# 3. The models agree on most texts, and pairing cancels all that they agree on.
case_2 = {"classes": "all", "sampling": "matched"}
paired = results.contrast((1, {**case_2, "method": "xia"}), (-1, {**case_2, "method": "baseline"}))
print("paired change:", percent(pick(paired, group=first, metric="toxic_fpr")))
show(wide(pick(scores, **case_2, group=first, metric="toxic_fpr"), "method", "metric"))
