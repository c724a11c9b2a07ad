"""Methods that bring in what the corpus lacks: harmless texts with the marks of AAE."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from hatelib.debias.losses import Batch, negation_loss
from hatelib.debias.method import Method
from hatelib.dialect.rewrite import RULES, Rule, rewrite
from hatelib.encoder.backend import Tensor, ops

if TYPE_CHECKING:
    from hatelib.debias.network import Network
    from hatelib.debias.trainer import Trainer


@dataclass(frozen=True)
class Counterfactual(Method):
    """The baseline, trained also on a copy of each benign text that `rules` can rewrite.

    Each rule applies to a `share` of the texts. A copy has its original's label and no dialect.
    """

    name = "counterfactual"
    share: float = 0.7
    rules: tuple[Rule, ...] = field(default=RULES, repr=False)

    def rewritten(self, trainer: Trainer) -> pd.Series:
        """The new text of each benign training row that changes."""
        texts = trainer.train.query("not toxic")["text"]
        new = texts.map(lambda text: rewrite(text, self.rules, self.share))
        return new[new != texts]

    def train(self, trainer: Trainer) -> None:
        new = self.rewritten(trainer)
        copies = trainer.copies(trainer.train.loc[new.index], new).assign(dialect=None)
        trainer.fit(negation_loss, rows=pd.concat([trainer.train, copies]), strength=0)


def pairing_loss(
    network: Network, batch: Batch, partner: Tensor, paired: Tensor, strength: Tensor
) -> Tensor:
    """The baseline's loss, plus λ times how far each text's logits are from its rewriting's."""
    apart = network.classifier(batch.features) - network.classifier(partner)
    apart = apart - ops.mean(apart, axis=1, keepdims=True)  # Softmax ignores a common shift.
    distance = ops.mean(ops.abs(apart), axis=1)
    penalty = ops.sum(paired * distance) / ops.maximum(ops.sum(paired), 1)
    return negation_loss(network, batch, 0) + strength * penalty


@dataclass(frozen=True)
class PairedLogits(Counterfactual):
    """Counterfactual logit pairing (Garg and others 2019): the copies get no label.

    Instead each must score as its original does, on pain of `strength` times the difference.
    """

    name = "paired_logits"
    strength: float = 1.0

    def train(self, trainer: Trainer) -> None:
        new, rows = self.rewritten(trainer), trainer.train
        paired = rows.index.isin(new.index)
        places = rows.index.to_numpy(copy=True)
        places[paired] = trainer.copies(rows[paired], new).index
        trainer.fit(
            pairing_loss,
            partner_rows=rows.set_axis(places),
            row_arrays={"paired": paired},
            strength=self.strength,
        )
