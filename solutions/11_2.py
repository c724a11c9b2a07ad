"""If the lowest and the highest seed lie on different sides of zero, either one alone would have
told you something that the others do not support."""

rows = pick(standard.effects, sampling="matched", method="xia_last", metric="gap_size")
row = pick(rows, control="none", side="change").iloc[0]
answer = row["value"]
print(f"mean {answer:+.1%}; seeds from {row['lowest']:+.1%} to {row['highest']:+.1%}")
