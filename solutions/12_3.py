"""It shows how far two groups of 20 people differ anyway. A change that is no larger than this
cannot be put down to the guidelines."""

share = pick(hateful, group=first).set_index("told")["value"]
answer = share["a short definition"] - share["own opinion"]
print(f"{100 * answer:+.1f} points")
