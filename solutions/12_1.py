"""On Davidson, more of AAE's are. Disputed texts are flagged far more often in both dialects, so
part of the gap comes from AAE having more of them."""

answer = harmless.groupby("dialect")["disputed"].mean()[[first, second]].tolist()
print("{:.1%} and {:.1%}".format(*answer))
