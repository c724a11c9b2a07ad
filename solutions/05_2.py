"""One at an end of the scale. Any gap closes if almost nothing is flagged, or almost everything,
and the cost is in toxic texts missed or harmless ones flagged."""

gaps = pick(sweep, metric="toxic_fpr", group="gap").set_index("threshold")["value"]
answer = gaps.abs().idxmin()
show(wide(pick(sweep, threshold=sorted({0.5, answer})), "threshold", ["metric", "group"]))
