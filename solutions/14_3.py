"""This recipe asks what HateXplain teaches by itself. Compare it with a recipe that has the same
method and just as many texts of DynaHate, so that the corpus is the only difference. Train each
with two seeds or more: a difference smaller than that between seeds shows nothing.

`experiment.predictions(mine)` trains it, if JupyterLab was started with HATELIB_LONG=1."""

mine = Recipe("hatexplain", (Draw("hatexplain", 11_400, kinds=("harmless", "hate")),))
count = len(mine.training_rows(texts))  # It may have fewer than we asked for.
rival = Recipe("dynahate", (Draw("dynahate", count),))
show(pd.DataFrame([describe(mine), describe(rival)]))
