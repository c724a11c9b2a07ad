"""Finding a pretrained model's files: a local folder, the Hugging Face cache, or the hub."""

import functools
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.files import sha256
from hatelib.progress import notice
from hatelib.runs.store import fingerprint

TINY = "tiny"
_REVISIONS = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "sentence-transformers/all-MiniLM-L12-v2": "a50ef00143b4d5391434df20ae11632588ac25be",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
}
_SMALL_FILES = [
    "config.json",
    "*token*.json",
    "vocab.*",
    "merges.txt",
    "bpe.codes",
    "sentence*.model",
]
_WEIGHTS = ["model.safetensors", "model-*.safetensors", "model.safetensors.index.json"]
_PICKLED = "pytorch_model.bin"


def weight_files(folder: Path) -> list[Path]:
    """The files in a model's folder that hold its weights."""
    return sorted(folder.glob("model*.safetensors")) or list(folder.glob(_PICKLED))


def _is_complete(folder: Path) -> bool:
    has_tokeniser = any(folder.glob("tokenizer.json")) or any(folder.glob("vocab.*"))
    return (folder / "config.json").exists() and has_tokeniser and bool(weight_files(folder))


def find_model(model: str) -> Path | None:
    """The folder of a model that is on this machine already."""
    if Path(model).is_dir():
        if not _is_complete(Path(model)):
            raise HatelibError(
                f"The folder {model} lacks config.json, a tokeniser or model.safetensors. "
                "Save both the model and its tokeniser there with save_pretrained."
            )
        return Path(model)
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(model, "config.json", revision=_REVISIONS.get(model))
    except ValueError:
        raise HatelibError(f"{model} is neither a folder nor a model's name on the hub.") from None
    if isinstance(config, str) and _is_complete(Path(config).parent):
        return Path(config).parent
    return None


def fetch_model(model: str) -> Path:
    """The folder of a model, downloaded first if need be."""
    if folder := find_model(model):
        return folder
    from huggingface_hub import snapshot_download

    notice(f"Downloading {model}.")
    download = functools.partial(snapshot_download, model, revision=_REVISIONS.get(model))
    try:
        folder = Path(download(allow_patterns=_SMALL_FILES + _WEIGHTS))
        if not weight_files(folder):
            download(allow_patterns=[_PICKLED])
        if not _is_complete(folder):
            raise FileNotFoundError(model)
    except Exception as error:  # The hub client raises its own errors and its HTTP library's.
        raise HatelibError(
            f"The model {model} is not on this machine and could not be downloaded "
            f"({type(error).__name__}). Copy config.json, model.safetensors and the tokeniser's "
            f"files from https://huggingface.co/{model} into a folder, and give that folder in "
            "place of the name (PARAMS='model=FOLDER'). `make demo` needs no model and no network."
        ) from None
    return folder


def revision(model: str) -> str:
    """What identifies a model's weights in the run store."""
    if model == TINY:
        return TINY
    if Path(model).is_dir():
        files = [Path(model) / "config.json", *weight_files(fetch_model(model))]
        return fingerprint([sha256(file) for file in files])
    return _REVISIONS.get(model) or fetch_model(model).name
