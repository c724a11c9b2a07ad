"""Moving the threshold trades hate caught against harmless texts flagged, so some targets get
nearer and others further. If we picked a threshold by these test results, they would be partly
luck, and would promise more than the detector does on new texts."""

met_at_half = against_targets(pick(at_half, model="detector"))
answer = int(met_at_half["met"].sum())
show(met_at_half[["measure", "target", "value", "met"]].round(3))
print(answer)
