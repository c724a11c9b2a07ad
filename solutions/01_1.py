"""Four were enough. The shares move most in the first pass, and have settled by the fourth."""

likelihoods = model.likelihoods(sentence).to_numpy()
for passes in (0, 1, 4, 20):
    print(passes, topic_shares(likelihoods, passes).round(4))
answer = topic_shares(likelihoods, 20)[0]
