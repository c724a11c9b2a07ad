"""This recipe asks what HateXplain teaches by itself. Compare it with the recipe "dynahate", which
has as many texts and the same method, so that the corpus is the only difference. Train each with
two seeds or more: a difference smaller than that between seeds shows nothing.

`experiment.predictions(mine)` trains it, if JupyterLab was started with HATELIB_LONG=1."""

mine = Recipe("hatexplain", (Draw("hatexplain", 11_400, kinds=("harmless", "hate")),))
show(pd.DataFrame([describe(mine)]))
