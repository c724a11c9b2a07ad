"""They add up to the rank of E, which is at most its number of columns. So however many
combinations there are, they share out the same small total."""

answer = np.nansum(scores_of(found[0]))
print(f"{answer:.1f}, with {vectors.shape[1]} columns")
