# 1. The shares move most in the first pass, and have settled by the fourth.
likelihoods = model.likelihoods(sentence).to_numpy()
for passes in (0, 1, 4, 20):
    print(passes, topic_shares(likelihoods, passes).round(4))

# 2. Cleaning removes emoji, which the tagger knows, and adds "user", which leans to one topic.
retagged = model.tag(tweets["text"])["dialect"]
print(f"{retagged.fillna('').ne(tweets['dialect'].fillna('')).mean():.1%} change dialect")

# 3. In case 2 the two accuracies are equal by construction: the dialect adds nothing.
for name in ("biased", "matched"):
    counts = pd.crosstab(tweets["dialect"][fold[name]], is_toxic[fold[name]])
    by_dialect, blind = counts.max(axis=1).sum(), counts.sum().max()
    total = counts.to_numpy().sum()
    print(f"{name}: {by_dialect / total:.1%} from the dialect, {blind / total:.1%} without")
