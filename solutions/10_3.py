"""Any flag that a pleasantry removes is easy to evade. The model averages over the words of a
text, so friendly ones dilute the rest."""

hateful = cases.loc[cases["hateful"], "text"]
asked = (panel.ask(texts) for texts in (hateful, hateful + " have a nice day"))
answer = [pick(each, method="baseline")["flagged"].sum() for each in asked]
print("{} before, {} after".format(*answer))
