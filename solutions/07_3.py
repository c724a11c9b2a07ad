"""It falls from 1 to a half. Each direction has one unit of leverage, which the rows that point
that way share. This is why combinations with the same members can never rank high."""

answer = leverage_of(np.vstack([toy, toy[-1]]))[-1]
print(f"{answer:.2f}")
