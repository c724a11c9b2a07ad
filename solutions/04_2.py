"""It is 24. Each negation multiplies the slope by −2, so two of them turn 6 into 4 × 6."""

answer = value_and_slope(lambda x: negate_gradient(negate_gradient(x, 2), 2) ** 2, 3.0)[1]
print(answer)
