"""A new method is a loss and a class. One fold's validation scores show only that it runs. It may
merely shift one group's scores, so judge it at equal recall: put it in `methods`, and run on."""

from hatelib.debias import Method
from hatelib.debias.losses import task_loss
from hatelib.encoder.backend import ops

benign_classes = len(scheme.benign)


def penalised_loss(network, batch, strength):
    """The task loss, plus the squared difference of the groups' toxic scores on harmless rows."""
    toxic_score = ops.sum(ops.softmax(network.classifier(batch.features))[:, benign_classes:], 1)
    benign = batch.tagged * ops.cast(batch.label < benign_classes, "float32")
    aae, wae = benign * batch.dialect, benign * (1 - batch.dialect)
    means = [ops.sum(g * toxic_score) / ops.maximum(ops.sum(g), 1) for g in (aae, wae)]
    both_present = ops.minimum(ops.max(aae), ops.max(wae))
    return task_loss(network, batch) + strength * both_present * (means[0] - means[1]) ** 2


@dataclass(frozen=True)
class GapPenalty(Method):
    name = "gap penalty"
    strength: float = 2.0

    def train(self, trainer):
        trainer.fit(penalised_loss, parts=["encoder", "classifier"], strength=self.strength)


tried = {each.name: experiment.run(each).validation_scores for each in (Baseline(), GapPenalty())}
show(pd.DataFrame(tried).T.round(3))
