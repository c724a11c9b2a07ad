"""It is nearly zero, since the toy has more parameters than cells. What is left is the price of
the penalty, which holds every vector a little short."""

posts = start
for _ in range(20):
    rows, posts = sweep(y, posts)
guess = np.nanmean(y) + rows[:, -1:] + posts[:, -1] + rows[:, :-1] @ posts[:, :-1].T
answer = np.nanmean((guess - y) ** 2)
print(f"{answer:.5f}")
