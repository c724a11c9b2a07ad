"""Whoever disagrees with a post's majority is wrong under any model that gives one answer a post.
So a model can pass this figure only by knowing something of the person."""

share = data.records.groupby("post")["label"].transform("mean")
answer = share.ge(0.5).eq(data.records["label"]).mean()
print(f"{answer:.1%}")
