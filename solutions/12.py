if has_votes:
    # 1. Disputed texts are a minority of the benign ones, and yet most of the flags can be theirs.
    flags = benign[benign["prediction"].isin(scheme.toxic)]
    shares = {"of benign texts": benign, "of false positives": flags}
    show(pd.DataFrame({k: v.groupby("dialect")["disputed"].mean() for k, v in shares.items()}))

    # 2. Wilson's interval is far too narrow, because votes on one tweet go together.
    from hatelib.metrics import wilson

    few = pick(votes, was_hateful=True, dialect=first, told="guidelines")["hateful"]
    print("as if independent: {:.1%} to {:.1%}".format(*wilson(few.sum(), len(few))))
    print("by tweet and annotator:", percent(pick(hateful, group=first, told="guidelines")))

    # 3. These two groups had no guidelines, so they show how much groups differ anyway.
    show(wide(pick(hateful, told=["own opinion", "a short definition"]), "told", "group"))
