"""Which of the models in the culture paper's Table 1 each profile runs."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from hatelib.culture.background_tokens import BackgroundTokens
from hatelib.profiles import Profile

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
}


def encoders(profile: Profile) -> list[BackgroundTokens]:
    """Each of the profile's encoders, with the annotator-id token and then without it."""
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
        for name, model in _ENCODERS[profile.name].items()
        for with_id in (True, False)
    ]


def language_models(profile: Profile, instead: str = "") -> dict[str, str]:
    """The profile's local language models by name, unless one is given `instead`."""
    return {Path(instead).name: instead} if instead else _LANGUAGE_MODELS[profile.name]


def beside_paper(ours: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    """Two tables of `mean_and_sd` side by side, with a row for every model in either."""
    mine, theirs = (
        table.pivot(index="model", columns="metric", values="text").loc[
            table["model"].unique(), table["metric"].unique()
        ]
        for table in (ours.assign(model=ours["model"].replace(_ROWS)), paper)
    )
    rows = mine.index.append(theirs.index).unique()
    return pd.concat(
        {"ours": mine.reindex(rows).fillna("not run"), "paper": theirs.reindex(rows).fillna("")},
        axis=1,
    )
