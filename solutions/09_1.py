"""A new method is a loss and a class. Read its rows from the top: a gain that vanishes at equal
recall was only a threshold, and one that vanishes at equal recall in each group was only leniency
to one group. One fold has wide intervals, so leave out `folds` before you believe a gain."""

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


judged = experiment.compare(GapPenalty(), folds=1)
rates_of_each = pick(judged, metric=["toxic_fpr", "toxic_recall"], group=[first, second])
show(wide(rates_of_each, "control", ["metric", "group"], signed=True), "Minus the baseline.")
