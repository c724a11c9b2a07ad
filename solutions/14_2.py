"""A lower threshold catches more hate, and flags more harmless texts. If we picked one by these
test results, they would be partly luck, and would promise more than the detector does on new
texts."""

at_both = pd.concat(
    headlines(pick(each, model="detector")).assign(threshold=name) for name, each in panels.items()
)
show(wide(at_both, "measure", "threshold"))
caught_at_half = pick(at_half, model="detector", test="davidson", metric="toxic_recall")
answer = pick(caught_at_half, group="all")["value"].item()
print(f"{answer:.1%}")
