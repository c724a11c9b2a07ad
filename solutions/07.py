# 1. Each stored vector stands for `copies` combinations.
each = leverage.leverage_scores(vectors, copies)
print(f"sum {each @ copies:.1f}, with {vectors.shape[1]} columns")

# 2. A positive correlation means that leverage favours common combinations.
table = pd.DataFrame({"leverage": each[row[ranked]], "members": members[ranked]})
print(f"Spearman's correlation: {table.corr('spearman').iloc[0, 1]:.2f}")

# 3. A stranger shares only the common combinations with anyone.
common = replace(model, name="commonest 1%", order="frequency", share=0.01)
compared = experiment.predictions([model, common], ["annotator"], seeds[:1])
print(points(accuracies(compared, versus=model.name)))
