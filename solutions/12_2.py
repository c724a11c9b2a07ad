"""It is far too narrow. Twenty votes on one tweet mostly repeat each other, so the evidence is
nearer to the number of tweets than to the number of votes."""

from hatelib.metrics import wilson

few = pick(votes, was_hateful=True, dialect=first, told="guidelines")["hateful"]
low, high = wilson(few.sum(), len(few))
answer = high - low
print(f"As if independent: {low:.1%} to {high:.1%}")
print("By tweet and annotator:", percent(pick(hateful, group=first, told="guidelines")))
