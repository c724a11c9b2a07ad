"""The culture paper's model, and its ablations."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse
from scipy.special import expit

from hatelib.culture.classifier import DECAY, PerceptionClassifier, one_hot
from hatelib.culture.factorisation import Factoriser
from hatelib.culture.leverage import ranking
from hatelib.culture.representation import Representation, represent
from hatelib.culture.task import Task
from hatelib.profiles import require

INPUTS = ("perception", "q", "text")


def _balanced(vectors: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Centre [p, b] or [q, b], and give the bias as much variance as the rest together."""
    variance = reference.var(axis=0) + 1e-12
    variance[:-1] = variance[:-1].sum()
    return np.asarray((vectors - reference.mean(axis=0)) / np.sqrt(variance), dtype="float32")


@dataclass(frozen=True)
class CultureMF:
    """Factorise, pool each annotator's combinations into a perception, and classify.

    `pooling` is "learned" (Eq. 4), "sum", "mean", or "annotator" for a matrix with a row an
    annotator. With `cross_fit`, a training row's q is made without its own label, as a test
    row's is. Perception uses the first `share` of the combinations in `order`. The classifier reads
    `components` principal components of the text, and has a weight decay for each input.
    """

    name: str = "culture_mf"
    factoriser: Factoriser = field(default_factory=Factoriser)
    tf: str = "share"
    max_subset_size: int = 0
    pooling: str = "learned"
    inputs: tuple[str, ...] = INPUTS
    cross_fit: bool = True
    order: str = "leverage"
    share: float = 1.0
    components: int = 128
    perception_decay: float = DECAY["perception"]
    q_decay: float = DECAY["q"]
    text_decay: float = DECAY["text"]

    def __post_init__(self) -> None:
        poolings = ("learned", "sum", "mean", "annotator")
        require(self.pooling in poolings, "pooling", self.pooling, f"one of {poolings}")
        require(
            bool(self.inputs) and set(self.inputs) <= set(INPUTS),
            "inputs",
            self.inputs,
            f"among {INPUTS}",
        )
        require(0 < self.share <= 1, "share", self.share, "in (0, 1]")

    def ablations(self) -> list["CultureMF"]:
        """The six variants in the paper's Table 2."""
        pooled = [
            replace(self, name=f"{self.name}_{each}", pooling=each)
            for each in ("sum", "mean", "annotator")
        ]
        return pooled + [
            replace(
                self,
                name=f"{self.name}_no_{left_out}",
                inputs=tuple(each for each in INPUTS if each != left_out),
            )
            for left_out in INPUTS
        ]

    def represent(self, task: Task) -> Representation:
        """The factorisation that this model uses on a task."""
        return represent(
            task, self.factoriser, self.tf, self.max_subset_size, self.pooling == "annotator"
        )

    def _holdings(self, task: Task, found: Representation) -> sparse.csr_array:
        kept = np.ones(len(found.row), dtype=bool)
        if self.share < 1:
            order = ranking(found, self.order, task)
            kept[order[int(np.ceil(self.share * len(order))) :]] = False
        if task.protocol == "annotator":
            # A combination with one member is that person's id, which no new person will share.
            kept &= found.members[:, task.train["annotator"].unique()].sum(axis=1) > 1
        holdings = found.holdings(kept)
        if self.pooling == "sum":
            return holdings
        # Divide each person's row by their number of combinations. Learning starts at α = 1, and so
        # it starts from mean pooling.
        return (sparse.diags_array(1 / np.maximum(holdings.sum(axis=1), 1)) @ holdings).astype(
            "float32"
        )

    def predict(self, task: Task) -> np.ndarray:
        """P(hate) for each of `task.rows`."""
        found, (train, validation, _) = self.represent(task), task.parts
        post, posts = task.rows["post"].to_numpy(), len(task.texts)
        version = np.zeros(len(post), dtype=int)
        version[train] = found.inner_fold if self.cross_fit else 0
        q, q_row = found.posts.reshape(-1, found.posts.shape[-1]), version * posts + post
        tables = {
            "perception": _balanced(found.vectors, found.vectors),
            "q": _balanced(q, q[q_row[train]]),
        }
        if "text" in self.inputs:
            tables["text"] = task.text_components(self.components).astype("float32")
        chosen = {
            "perception": one_hot(task.rows["annotator"].to_numpy(), len(task.annotators)),
            "q": one_hot(q_row, len(q)),
            "text": one_hot(post, posts),
        }
        rows = sparse.hstack([chosen[name] for name in self.inputs], format="csr")
        holdings, learn_alpha = (
            self._holdings(task, found),
            self.pooling in ("learned", "annotator"),
        )
        if not learn_alpha:  # Then no perception ever changes, so each is added up just once.
            tables["perception"] = holdings @ tables["perception"]
            holdings = sparse.eye_array(len(task.annotators), dtype="float32", format="csr")
        classifier = PerceptionClassifier(
            {name: tables[name] for name in self.inputs},
            holdings,
            learn_alpha,
            decay={name: getattr(self, f"{name}_decay") for name in INPUTS},
        )
        weights = classifier.fit(
            (rows[train], task.train["label"].to_numpy("float32")),
            (rows[validation], task.validation["label"].to_numpy("float32")),
            task.seed,
        )
        return np.asarray(expit(classifier.logits(weights, rows)))
