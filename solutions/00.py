# 1. Each fold trains its own model, so this also shows the luck of training.
gaps = pick(results, classes="all", sampling="natural", method="baseline", metric="toxic_fpr")
show(wide(pick(gaps, group="gap"), "fold", "group", signed=True))

# 2. The smaller denominator sets the width of the gap's interval.
show(pick(fpr, group=[first, second])[["group", "n"]], index=False)

# 3. A model that looks up the post has nothing to go on once the post is new.
show(accuracy.pivot(index="model", columns="protocol", values="value").rank(ascending=False))
