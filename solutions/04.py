from hatelib.metrics import auc

# 1. Compare the fall in macro-F1 with the fall in the probe's AUC.
for method in (Baseline(), Beutel(10)):
    run = experiment.run(method, sampling="matched")
    probe = auc(run.test["dialect"].eq(first), run.test["probe"])[0]
    print(f"{method}: macro-F1 {run.validation_scores['macro_f1']:.1%}, probe AUC {probe:.1%}")

# 2. They share a loss, a seed and an order of batches.
zero, plain = (
    experiment.run(method, sampling="matched").test for method in (Beutel(0), Baseline())
)
print("same predictions:", zero["prediction"].equals(plain["prediction"]))


# 3. The best of several noisy numbers is lower than an honest choice can expect to be.
def aae_fpr(run):
    benign = run.test[~run.test["toxic"] & run.test["dialect"].eq(first)]
    return benign["prediction"].isin(experiment.corpus.scheme.toxic).mean()


each = pd.DataFrame([map(aae_fpr, experiment.runs(m, sampling="matched")) for m in candidates])
honest = pd.Series(map(aae_fpr, experiment.runs(candidates, sampling="matched")))
print(f"chosen on test: {each.min().mean():.1%}; chosen on validation: {honest.mean():.1%}")
