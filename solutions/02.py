# 1. The share shrinks the errors of whichever group has fewer benign texts, and can flip the sign.
mine = pick(results.table(), classes="all", sampling="natural", method="baseline")
both = pick(mine, fold="all", metric=["toxic_fpr", "toxic_fp_share"], group=[first, second, "gap"])
show(wide(both, "metric", "group"))

# 2. A single fold has a fraction of the benign texts, so its interval is much wider.
show(wide(pick(mine, metric="toxic_fpr", group=[first, second, "gap"]), "fold", "group"))

# 3. Any scikit-learn pipeline over texts runs on the same folds.
by_word = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression(C=10, max_iter=300))
table = Results(experiment.corpus, experiment.estimator_predictions(by_word, "words")).table()
chosen = pick(table, fold="all", metric=["macro_f1", "toxic_fpr"], group=["all", "gap"])
show(wide(chosen, "metric", "group"))
