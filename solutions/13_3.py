"""The first, which gives the largest finding, and the one that begins "In all". A low rate of
harmless texts flagged means little without the toxic texts caught, since moving the threshold
trades one for the other. Here is all that the summary says of the third model above."""

for each in result.summary:
    if each.startswith(other):
        say(each)
