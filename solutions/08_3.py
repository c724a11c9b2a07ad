"""A negative change means that the background still helps. A person's judgements soon show how
strict they are, but not which posts people like them mind, and that part remains."""

rows = pick(curves, dataset=data.name, metric="log_loss", kind="background")
answer = pick(rows, known=max(own_labels))["value"].item()
names = {"known": "own judgements known", "value": "change in log loss"}
show(rows[["known", "value", "low", "high"]].round(4).rename(columns=names))
