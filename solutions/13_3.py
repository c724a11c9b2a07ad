"""The first, which names who is flagged most, and the one on toxic texts caught. Either alone can
be made to look good by moving the threshold. Here they are for the third model above."""

for each in result.summary:
    if each.startswith(other):
        say(each)
