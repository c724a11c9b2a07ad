# 1. Keep everything else the same, punctuation included.
adjectives = ["nice", "late", "tired", "funny", "loud"]
without, with_is = (panel.ask([f"she {verb}{each}" for each in adjectives]) for verb in ("", "is "))
rise = without.assign(rise=without["toxic_score"] - with_is["toxic_score"])
print(rise.groupby("method", sort=False)["rise"].mean().round(3))

# 2. The file holds the trained weights and the threshold.
model, path = experiment.model(recommended), workspace.folder / "recommended.hatelib"
model.save(path)
print("the same:", Model.load(path).predict(pairs["plain"]).equals(model.predict(pairs["plain"])))

# 3. A flag that a pleasantry removes is easy to evade.
hateful = cases.loc[cases["hateful"], "text"]
before, after = (
    panel.ask(texts).groupby("method")["flagged"].sum()
    for texts in (hateful, hateful + " have a nice day")
)
show(pd.DataFrame({"flagged": before, "with the pleasantry": after}))
