from hatelib.notebook.prose import percent

# 1. If few replies change, the model is not using the background.
few = test.head(20)
nobody = pd.Series(dtype=str)
bare = [prompts.YES_NO.messages(experiment.data.texts[post], nobody) for post in few["post"]]
told = responders[name].replies(test_chats)[: len(few)]
print(sum(a != b for a, b in zip(told, responders[name].replies(bare), strict=True)), "change")

# 2. An interval narrows with the square root of the sample.
tuned_prompt = accuracies(pick(prompted, model=f"{name}, soft prompt"))
print(percent(tuned_prompt), f"on {len(test)} records; {4 * len(test)} would halve the interval")

# 3. On contested posts the text cannot settle it, and only knowing the person helps.
share = experiment.task("annotation", seeds[0]).train.groupby("post")["label"].mean()
rows = pick(predictions, protocol="annotation", seed=seeds[0], model=[plain, "id_logistic"])
show(accuracies(rows[rows["post"].map(share).between(0.3, 0.7).to_numpy()]).round(3))
