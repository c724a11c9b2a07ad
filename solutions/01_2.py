"""Some do. Cleaning removes emoji, which the tagger knows, and adds "user", which leans to one
topic. That is why the study tags each text before it is cleaned."""

retagged = model.tag(tweets["text"])["dialect"]
answer = retagged.fillna("").ne(tweets["dialect"].fillna("")).mean()
print(f"{answer:.1%} change dialect")
