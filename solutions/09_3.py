"""Usually it can. LEACE guards against linear readers only: the dialects can have the same mean
and still differ in their spread, which a curved boundary picks up."""

from sklearn.svm import SVC

from hatelib.debias import Leace
from hatelib.metrics import auc

trainer = experiment.trainer(start=Leace())
toxic_only = (rows.query("toxic").dropna() for rows in (trainer.sample(2000), trainer.validation))
seen, unseen = toxic_only
reader = SVC().fit(trainer.features(seen), seen["dialect"].eq(first))
found = auc(unseen["dialect"].eq(first), reader.decision_function(trainer.features(unseen)))[0]
answer = found > 0.6
print(f"Its AUC is {found:.1%}.")
