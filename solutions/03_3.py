"""Only the adversary. A step's optimiser is given the parts that it lists, and no others."""

trainer = experiment.trainer()
parts = {name: getattr(trainer.network, name) for name in ("encoder", "classifier", "adversary")}
before = {name: part.get_weights() for name, part in parts.items()}
candidates[0].train_adversary(trainer, trainer.sample(512))
answer = [
    name
    for name, part in parts.items()
    if not all(map(np.array_equal, before[name], part.get_weights()))
]
print(answer)
