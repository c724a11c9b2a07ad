"""The smaller of the two sets the width of the gap's interval. On Davidson that is AAE, although
it is the larger group, because so few of its texts are labelled harmless."""

from hatelib.display.prose import pick

table = pick(
    dialect.read_result("dialect_results"), classes="all", sampling="natural", method="baseline"
)
answer = pick(table, fold="all", metric="toxic_fpr")["n"].tolist()[:2]
print(answer)
