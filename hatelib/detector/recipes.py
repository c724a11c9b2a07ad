"""A recipe for a detector: what it learns from, what counts as hate, and how it is trained."""

from dataclasses import dataclass, field, replace

import pandas as pd

from hatelib.debias.method import Method
from hatelib.debias.papers import Baseline
from hatelib.detector.methods import ReclaimedCopies
from hatelib.detector.texts import shuffled
from hatelib.profiles import EncoderSettings, Profile, TrainingSettings

ENCODER = EncoderSettings(trainable_layers=6, precision="fastest", cache_states=False)
# One epoch shows the model each text once, so there is nothing for dropout to guard against.
TRAINING = TrainingSettings(
    epochs=1, batch_size=32, encoder_rate=8e-5, head_rate=2e-4, dropout=0.0, head_units=768
)


@dataclass(frozen=True)
class Draw:
    """Up to `count` training texts of one corpus, taken at random from some of its kinds."""

    corpus: str
    count: int
    kinds: tuple[str, ...] = ("harmless", "offensive", "hate")
    with_disputed: bool = True


@dataclass(frozen=True)
class Recipe:
    """`flagged` are the kinds of text to flag. Texts over `longest` bytes are not trained on.

    The encoder's top `trained_layers` learn at a peak `rate`, and those below them are frozen.
    A recipe that comes `after` another draws first the texts which that one did not. One that is
    `mended` leaves the reclaimed spelling of the n-word to no draw: it takes every text with that
    spelling, of the kinds that it draws, but for the misleading ones.
    """

    name: str
    draws: tuple[Draw, ...]
    flagged: tuple[str, ...] = ("hate",)
    method: Method = field(default_factory=Baseline)
    longest: int = 160
    trained_layers: int = 2
    rate: float = 2e-4
    after: "Recipe | None" = None
    mended: bool = False

    def settings(self, profile: Profile) -> tuple[EncoderSettings, TrainingSettings]:
        """How a profile trains this. The standard one's cut-down encoder would be too weak."""
        if profile.name != "standard":
            return profile.encoder, profile.training
        encoder = replace(
            ENCODER, model=profile.encoder.model, trainable_layers=self.trained_layers
        )
        return encoder, replace(TRAINING, encoder_rate=self.rate)

    def training_rows(self, texts: pd.DataFrame) -> pd.DataFrame:
        """The rows of `all_texts` that this recipe learns from."""
        rows = texts[texts["part"] == "train"]
        rows = rows.loc[[len(text.encode()) <= self.longest for text in rows["text"].tolist()]]
        rows, drawn = shuffled(rows, "training"), []
        if self.after:
            seen = rows.index.isin(self.after.training_rows(texts).index)
            rows = pd.concat([rows[~seen], rows[seen]])
        for draw in self.draws:
            allowed = rows[(rows["corpus"] == draw.corpus) & rows["kind"].isin(draw.kinds)]
            if self.mended:
                drawn.append(allowed[allowed["reclaimed"]])
            if not draw.with_disputed:
                allowed = allowed[~allowed["disputed"].astype(bool)]
            drawn.append(allowed.head(draw.count))
        rows = pd.concat(drawn).sort_index()
        return rows[~rows["misleading"] & ~rows.index.duplicated()] if self.mended else rows


def four_corpora(dynahate: int, each_other: int, more_mhs: int = 0) -> tuple[Draw, ...]:
    """DynaHate, and some texts of three more corpora, without their doubtful labels."""
    return (
        Draw("dynahate", dynahate),
        Draw("mhs", each_other + more_mhs),
        # Its offensive texts are often slurs that the other corpora would call hate.
        Draw("hatexplain", each_other, ("harmless", "hate")),
        # Three quarters of Davidson is offensive, so a plain draw would hold little else.
        Draw("davidson", each_other // 5, ("hate",)),
        Draw("davidson", each_other * 2 // 5, ("harmless",), with_disputed=False),
        Draw("davidson", each_other * 2 // 5, ("offensive",), with_disputed=False),
    )


# Notebook 14 chooses this on the validation rows. Of the mendings within a point of the best
# macro-F1, it takes the one with the lowest mean of two error rates on the reclaimed word.
DETECTOR = Recipe(
    "detector",
    four_corpora(32_000, 4_200),
    method=ReclaimedCopies(copies=0.15),
    longest=200,
    trained_layers=8,
    rate=5e-5,
    mended=True,
)
