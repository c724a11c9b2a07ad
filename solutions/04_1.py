"""Compare the fall in macro-F1 with the fall in the probe's AUC. The task tends to give way first:
the encoder can fool its own adversary while a fresh probe still reads the dialect."""

from hatelib.metrics import auc

for each in (Baseline(), Beutel(10)):
    run = experiment.run(each, sampling="matched")
    answer = run.validation_scores["macro_f1"]
    probe = auc(run.test["dialect"].eq(first), run.test["probe"])[0]
    print(f"{each}: macro-F1 {answer:.1%}, probe's AUC {probe:.1%}")
