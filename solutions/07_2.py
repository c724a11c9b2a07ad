"""A positive correlation would mean that leverage favours common combinations, and a negative one
that it favours rare ones. Either way, it is partly a count of members under another name."""

answer = pd.Series(found[0].scores).corr(pd.Series(members), method="spearman")
print(f"{answer:.2f}")
