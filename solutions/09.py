from dataclasses import dataclass

from keras import ops
from sklearn.svm import SVC

from hatelib.debias import Method, losses

# 1. A new method is a loss and a class. Editing either one retrains it.
benign_classes = len(scheme.benign)


def penalised_loss(network, batch, strength):
    """The task loss, plus the squared difference of the groups' toxic scores on benign rows."""
    toxic_score = ops.sum(ops.softmax(network.classifier(batch.features))[:, benign_classes:], 1)
    benign = batch.tagged * ops.cast(batch.label < benign_classes, "float32")
    aae, wae = benign * batch.dialect, benign * (1 - batch.dialect)
    means = [ops.sum(g * toxic_score) / ops.maximum(ops.sum(g), 1) for g in (aae, wae)]
    both_present = ops.minimum(ops.max(aae), ops.max(wae))
    return losses.task_loss(network, batch) + strength * both_present * (means[0] - means[1]) ** 2


@dataclass(frozen=True)
class GapPenalty(Method):
    name = "gap_penalty"
    strength: float = 2.0

    def train(self, trainer):
        trainer.fit(penalised_loss, parts=["encoder", "classifier"], strength=self.strength)


tried = {
    method.name: experiment.run(method).validation_scores for method in (Baseline(), GapPenalty())
}
show(pd.DataFrame(tried).T.round(3))

# 2. Stay on validation rows: this is a choice, and test rows choose nothing.
for budget in range(5):
    best = recommend.rank(experiment, blind, budget).iloc[0]
    print(budget, best.name, f"{best['fpr_aae']:.1%}")

# 3. LEACE guards against linear readers only.
trainer = experiment.trainer(start=Leace())
seen, unseen = trainer.sample(2000).dropna(), trainer.validation.dropna()
reader = SVC().fit(trainer.features(seen), seen["dialect"].eq(first))
found = auc(unseen["dialect"].eq(first), reader.decision_function(trainer.features(unseen)))[0]
print(f"a non-linear probe's AUC: {found:.1%}")
