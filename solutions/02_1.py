"""It need not have the same sign. Dividing by all of a group's texts shrinks the errors of
whichever group has fewer harmless ones, so the paper's measure can make that group look favoured.
"""

mine = pick(scores, sampling="natural", method="baseline", metric=["toxic_fpr", "toxic_fp_share"])
show(wide(pick(mine, group=[first, second, "gap"]), "metric", "group"))
answer = pick(mine, metric="toxic_fp_share", group="gap")["value"].item()
