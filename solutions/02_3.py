"""It is still high: with a rate fifty times smaller, 100 steps go about as far as two did."""

slow = start
for _ in range(100):
    slow = step(features, labels, *slow, rate=0.01)
answer = loss(features, labels, *slow)
print(f"{answer:.3f}")
