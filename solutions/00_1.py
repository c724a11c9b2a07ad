"""On Davidson, in all of them. Each fold trains its own model, so that is some evidence that the
gap is not the luck of one training run."""

from hatelib.display.prose import pick, show, wide

table = pick(
    dialect.read_result("dialect_results"), classes="all", sampling="natural", method="baseline"
)
gaps = pick(table, metric="toxic_fpr", group="gap").query("fold != 'all'")
show(wide(gaps, "fold", "group", signed=True))
answer = gaps["value"].gt(0).sum()
