"""Each direction has one unit of leverage, and there are at most as many directions as E has
columns. So however many combinations there are, they share out the same small total."""

answer = np.nansum(scores_of(found[0]))
print(f"{answer:.1f}, with {vectors.shape[1]} columns")
