"""One that reads the text. The two ids, which do well when others have judged the same post, have
nothing to go on once the post is new."""

from hatelib.display.prose import pick, show, wide

accuracy = culture.read_result("06_accuracy")
show(wide(accuracy, "model", "protocol"))
answer = pick(accuracy, protocol="post").set_index("model")["value"].idxmax()
print(answer)
