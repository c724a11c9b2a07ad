"""If few replies change, the model is not using the background. If many do, that may still be
noise: a small model's answer can turn on any change in its prompt."""

responder, nobody = responders[next(iter(local))], pd.Series(dtype=str)
bare = [YES_NO.messages(data.texts[post], nobody) for post in test["post"]]
told, untold = responder.replies(test_chats, tokens), responder.replies(bare, tokens)
answer = sum(a != b for a, b in zip(told, untold, strict=True))
print(f"{answer} of {len(told)} change")
