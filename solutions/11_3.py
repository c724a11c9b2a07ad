"""On Davidson, too few to measure a rate with: its interval would be tens of points wide. That is
why the figure stops at 0.5."""

rows = robustness.stricter(trials[0], 0.6).results().rows(sampling="matched")
answer = (rows["dialect"].eq(first) & ~rows["toxic"]).sum()
print(answer)
