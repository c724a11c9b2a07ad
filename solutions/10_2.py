"""The same as in the first table. The file holds the trained weights and the threshold, and names
the frozen trunk."""

path = workspace.folder / "stricter.hatelib"
experiment.model(methods["global_threshold"]).save(path)
answer = Model.load(path).predict(["What a lovely morning"])["toxic_score"].item()
print(f"{answer:.3f}")
