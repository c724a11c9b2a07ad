"""With more weight on the task, less is left for confusing the adversary. So it falls less far
than at α = 0.05, and macro-F1 suffers less."""

gentle = experiment.run(Xia(rounds=3, alpha=0.5), sampling="matched").history
show(gentle[["round", "phase", "adversary_balanced_accuracy", "macro_f1"]].round(3))
answer = gentle["adversary_balanced_accuracy"].iloc[-1]
