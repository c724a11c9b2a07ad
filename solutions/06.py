from dataclasses import replace

# 1. By post the shift is at its worst: the model learns to lean on a q that test posts lack.
leaky = replace(model, name="no_cross_fit", cross_fit=False)
print(on_validation(model), on_validation(leaky), sep="\n")
compared = experiment.predictions([model, leaky], ["annotation", "post"], [seed])
show(accuracies(compared, versus=model.name).round(4))

# 2. The difference is all that background adds for a person never seen before.
blind = MixedEffects("no_background", background=0, post_by_background=0, text_by_background=0)
compared = experiment.predictions([MixedEffects(), blind], ["annotator"], [seed])
print(points(accuracies(compared, versus="mixed_effects")))

# 3. Whoever disagrees with the majority is wrong under any model that gives one answer a post.
share = data.records.groupby("post")["label"].transform("mean")
print(f"oracle: {share.ge(0.5).eq(data.records['label']).mean():.1%}")
