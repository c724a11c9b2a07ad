"""It can only be lower than the honest figure, or equal to it. The best of several noisy numbers
is better than any choice made without seeing them can expect to be."""


def aae_fpr(run):
    harmless = run.test[~run.test["toxic"] & run.test["dialect"].eq(first)]
    return harmless["prediction"].isin(experiment.corpus.scheme.toxic).mean()


tested = pd.DataFrame([map(aae_fpr, experiment.runs(m, sampling="matched")) for m in candidates])
honest = pd.Series(map(aae_fpr, experiment.runs(candidates, sampling="matched")))
answer = tested.min().mean()
print(f"chosen on test: {answer:.1%}; chosen on validation: {honest.mean():.1%}")
