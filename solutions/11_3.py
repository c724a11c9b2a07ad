"""On Davidson, too few to measure a rate with: its interval would be tens of points wide. That is
why the table stops at 0.5."""

rows = pick(with_rule(0.6).predictions, method="baseline", seed=workspace.profile.seed)
answer = (rows["dialect"].eq(first) & ~rows["toxic"]).sum()
print(answer)
