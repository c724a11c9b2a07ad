# 1. More weight on the task leaves less for confusing the adversary.
gentle = experiment.run(Xia(rounds=3, alpha=0.5), sampling="matched")
show(gentle.history[["round", "phase", "adversary_balanced_accuracy", "macro_f1"]].round(3))

# 2. The lowest FPR tends to come with the lowest recall: such a model just flags less.
for run in experiment.runs(xia, sampling="biased"):
    candidates = run.history.query("phase == 'debias'")
    best = candidates.loc[candidates["fpr_aae"].idxmin()]
    print(f"fold {run.fold}: round {best['round']}, recall {best['toxic_recall']:.1%}")

# 3. Only the parts that a step lists are given to its optimiser.
trainer = experiment.trainer()
before = {part: getattr(trainer.network, part).get_weights() for part in ("encoder", "adversary")}
xia.train_adversary(trainer, trainer.sample(512))
for part, old in before.items():
    new = getattr(trainer.network, part).get_weights()
    print(part, "unchanged" if all(map(np.array_equal, old, new)) else "changed")
