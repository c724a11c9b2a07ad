"""Keep everything else the same, punctuation included. Expect the two models that met rewritten
texts in training to move least, since a dropped "is" is among their rules."""

adjectives = ["nice", "late", "tired", "funny", "loud"]
without, with_is = (panel.ask([f"she {verb}{each}" for each in adjectives]) for verb in ("", "is "))
rise = without.assign(rise=without["toxic_score"] - with_is["toxic_score"])
show(rise.groupby("method", sort=False)[["rise"]].mean().round(3))
