"""Which of the models in the culture paper's Table 1 each profile runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hatelib.metrics.tidy import pick
from hatelib.papers.reported import reported
from hatelib.profiles import EncoderSettings, Profile, TrainingSettings, require
from hatelib.tables.values import listed

if TYPE_CHECKING:  # It loads TensorFlow, which checking the models' names does not need.
    from hatelib.culture.background_tokens import BackgroundTokens

# The paper cites these models and gives no addresses, so these are our reading of its citations.
_ENCODERS = {
    "demo": {"tiny": "tiny"},
    "standard": {"BERT": "google-bert/bert-base-uncased", "RoBERTa": "FacebookAI/roberta-base"},
    "paper": {
        "HateBERT": "GroNLP/hateBERT",
        "Twin-BERT": "Twitter/twhin-bert-base",
        "Twitter-Roberta": "cardiffnlp/twitter-roberta-base",
        "ToDect-Roberta": "Xuhui/ToxDect-roberta-large",
        "BERT": "google-bert/bert-base-uncased",
        "BERTweet": "vinai/bertweet-base",
    },
}
_LANGUAGE_MODELS = {
    "demo": {"tiny": "tiny"},
    "standard": {"SmolLM2-135M": "HuggingFaceTB/SmolLM2-135M-Instruct"},
    "paper": {
        "LLama-2-7b-chat-hf": "meta-llama/Llama-2-7b-chat-hf",
        "Mistral-7B-v0.3": "mistralai/Mistral-7B-v0.3",
        "Qwen2-7B": "Qwen/Qwen2-7B",
    },
}
_PAPER_RATE = 5e-6
# The row of Table 1 for each of our prompted runs that has one.
_ROWS = {
    **{f"{name}, yes_no": name for name in _LANGUAGE_MODELS["paper"]},
    "LLama-2-7b-chat-hf, soft prompt": "LLama-2-SPT",
    "gpt-5, letter": "GPT-5",
    "BERT, full": "BERT",
}


def choose_models(
    profile: Profile, swap: str = "", leave_out: str = "", language_model: str = ""
) -> tuple[dict[str, str], dict[str, str]]:
    """The profile's encoders and its language models, each by its name in the table.

    `swap` lists name=model pairs, `leave_out` lists names, and `language_model` replaces all the
    language models by one.
    """
    instead = {Path(language_model).name: language_model} if language_model else None
    kinds = _ENCODERS[profile.name], instead or _LANGUAGE_MODELS[profile.name]
    swapped = {name: model for name, _, model in (each.partition("=") for each in listed(swap))}
    known, dropped = [name for kind in kinds for name in kind], listed(leave_out)
    for setting, names in (("swap", swapped), ("leave_out", dropped)):
        for name in names:
            require(name in known, setting, name, f"among {', '.join(known)}")
    require(all(swapped.values()), "swap", swap, "written as name=model")
    encoders, languages = (
        {name: swapped.get(name, model) for name, model in kind.items() if name not in dropped}
        for kind in kinds
    )
    return encoders, languages


def encoders(profile: Profile, models: Mapping[str, str]) -> list["BackgroundTokens"]:
    """Each of these encoders, with the annotator-id token and then without it."""
    from hatelib.culture.background_tokens import BackgroundTokens

    training = profile.training
    if profile.name == "paper":
        training = replace(training, encoder_rate=_PAPER_RATE)
    return [
        BackgroundTokens(
            name + ("" if with_id else ", no id"),
            replace(profile.encoder, model=model),
            training,
            with_id,
        )
        for name, model in models.items()
        for with_id in (True, False)
    ]


def full_bert(profile: Profile, models: Mapping[str, str]) -> list["BackgroundTokens"]:
    """All of BERT-base, at the paper's rate and batch size, unless the profile has that anyway."""
    from hatelib.culture.background_tokens import BackgroundTokens

    name = "tiny" if profile.name == "demo" else "BERT"
    if profile.name == "paper" or name not in models:
        return []
    precision = profile.encoder.precision.replace("auto", "fastest")
    whole = EncoderSettings(models[name], "all", "all", profile.encoder.max_length, precision)
    training = TrainingSettings(epochs=2, batch_size=32, encoder_rate=_PAPER_RATE)
    return [BackgroundTokens(f"{name}, full", whole, training)]


def reported_accuracies() -> dict[str, float]:
    """The accuracy in the paper's Table 1 of each model, under its name there and under ours."""
    rows = pick(reported("culture"), table=1, metric="accuracy")
    theirs = dict(zip(rows["model"], rows["value"], strict=True))
    return theirs | {name: theirs[row] for name, row in _ROWS.items()}


def beside_paper(ours: pd.DataFrame, paper: pd.DataFrame, cut_down: Sequence[str]) -> pd.DataFrame:
    """Two tables of `mean_and_sd` side by side, with a row for every model in either.

    The models in `cut_down` are not the paper's of the same name.
    """
    names = _ROWS | {name: f"{name}, cut down" for name in cut_down}
    mine, theirs = (
        table.pivot(index="model", columns="metric", values="text").loc[
            table["model"].unique(), table["metric"].unique()
        ]
        for table in (ours.assign(model=ours["model"].replace(names)), paper)
    )
    rows = mine.index.append(theirs.index).unique()
    return pd.concat(
        {"ours": mine.reindex(rows).fillna("not run"), "paper": theirs.reindex(rows).fillna("")},
        axis=1,
        names=["source"],
    )
