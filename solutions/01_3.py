"""On case 2 it is exactly as good as always guessing the commoner answer, since the dialect adds
nothing there. On case 1 it is better only if the dialects differ in which answer is commoner."""

answer = []
for name in ("biased", "matched"):
    counts = pd.crosstab(tweets["dialect"][fold[name]], is_toxic[fold[name]]).to_numpy()
    answer.append(counts.max(axis=1).sum() / counts.sum())
    print(
        f"{answer[-1]:.1%} from the dialect, {counts.sum(axis=0).max() / counts.sum():.1%} without"
    )
