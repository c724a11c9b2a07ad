"""Which of the models in the culture paper's Table 1 each profile runs, and on how much."""

from pathlib import Path

import pandas as pd

from hatelib.culture.splits import split
from hatelib.profiles import Profile, require
from hatelib.tables.values import listed

# The paper gives no addresses for these models, so these are our reading of its citations. Its
# source, Lee and others, uses the cased BERT.
_ENCODERS = {
    "demo": {"tiny": "tiny"},
    "standard": {"BERT": "google-bert/bert-base-uncased", "RoBERTa": "FacebookAI/roberta-base"},
    "paper": {
        "HateBERT": "GroNLP/hateBERT",
        "Twin-BERT": "Twitter/twhin-bert-base",
        "Twitter-Roberta": "cardiffnlp/twitter-roberta-base",
        "ToDect-Roberta": "Xuhui/ToxDect-roberta-large",
        "BERT": "google-bert/bert-base-cased",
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


def how_many(profile: Profile, sample_size: int | None, judgements: int) -> int:
    """How many of some judgements a language model gets. 0 is all, and None the profile's own."""
    if sample_size is None:
        sample_size = 0 if profile.name == "paper" else 20
    is_count = isinstance(sample_size, int) and sample_size >= 0
    require(is_count, "sample_size", sample_size, "a number of judgements, or 0 for all")
    return min(sample_size or judgements, judgements)


def paid_requests(profile: Profile, sample_size: int | None, records: pd.DataFrame) -> int:
    """The most requests that an endpoint is sent, retries aside: one a sampled test judgement."""
    tested = split(records, "annotation", profile.seed).eq("test").sum()
    return how_many(profile, sample_size, int(tested))
