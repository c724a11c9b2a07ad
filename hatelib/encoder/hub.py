"""Finding a pretrained model's files: a local folder, the Hugging Face cache, or the hub."""

import functools
import importlib.util
import json
from contextlib import suppress
from pathlib import Path

from hatelib.errors import HatelibError
from hatelib.files import sha256
from hatelib.progress import notice
from hatelib.runs.identity import fingerprint

TINY = "tiny"
_REVISIONS = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "sentence-transformers/all-MiniLM-L12-v2": "a50ef00143b4d5391434df20ae11632588ac25be",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": (
        "714eb0fa89d2f80546fda750413ed43d93601a13"
    ),
    "unitary/toxic-bert": "4d6c22e74ba2fdd26bc4f7238f50766b045a0d94",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
}
_SMALL_FILES = [
    "config.json",
    "*token*.json",
    "vocab.*",
    "merges.txt",
    "bpe.codes",
    "sentence*.model",
    "tokenizer.model",
    "chat_template.jinja",
]
_WEIGHTS = ["model.safetensors", "model-*.safetensors", "model.safetensors.index.json"]
_PICKLED = "pytorch_model.bin"
NEEDS_TORCH = (
    "Its weights are in PyTorch's own format. Install PyTorch's CPU build to read them, with the "
    "command that pytorch.org gives for the CPU. A plain `pip install torch` brings CUDA too."
)


def weight_files(folder: Path) -> list[Path]:
    """The files in a model's folder that hold its weights."""
    return sorted(folder.glob("model*.safetensors")) or list(folder.glob(_PICKLED))


def _missing_shards(folder: Path) -> list[str]:
    """Each shard's name says how many there are, as in model-00001-of-00002.safetensors."""
    counts = {path.stem.rpartition("-of-")[2] for path in folder.glob("model-*-of-*.safetensors")}
    names = [
        f"model-{at:0{len(count)}}-of-{count}.safetensors"
        for count in counts
        for at in range(1, int(count) + 1)
    ]
    if (index := folder / _WEIGHTS[-1]).exists() and not (folder / _WEIGHTS[0]).exists():
        names = list(json.loads(index.read_bytes())["weight_map"].values())
    elif names:
        names.append(index.name)
    return sorted(name for name in set(names) if not (folder / name).exists())


def _lacking(folder: Path) -> list[str]:
    """What a model's folder still needs."""
    parts = {
        "config.json": (folder / "config.json").exists(),
        "a tokeniser": any(folder.glob("tokenizer.[jm]*")) or any(folder.glob("vocab.*")),
        "model.safetensors": weight_files(folder),
    }
    return [name for name, there in parts.items() if not there] + _missing_shards(folder)


def find_model(model: str) -> Path | None:
    """The folder of a model that is on this machine already."""
    if Path(model).is_dir():
        if lacking := _lacking(Path(model)):
            raise HatelibError(
                f"The folder {model} lacks {', '.join(lacking)}. "
                "Save both the model and its tokeniser there with save_pretrained."
            )
        return Path(model)
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(model, "config.json", revision=_REVISIONS.get(model))
    except ValueError:
        raise HatelibError(f"{model} is neither a folder nor a model's name on the hub.") from None
    if isinstance(config, str) and not _lacking(Path(config).parent):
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
        # The weights come last, so that a folder that has them has everything.
        download(allow_patterns=_SMALL_FILES)
        folder = Path(download(allow_patterns=_WEIGHTS))
        if not weight_files(folder):
            download(allow_patterns=[_PICKLED])
        if _lacking(folder):
            raise FileNotFoundError(model)
    except Exception as error:  # The hub client raises its own errors and its HTTP library's.
        raise HatelibError(
            f"{model}: {_why_not(model, error)} Give that folder in place of the name, in "
            "--model or whichever of the settings model, text_encoder, language_model and swap "
            "names it. "
            "`make demo` needs no model and no network."
        ) from None
    return folder


def _why_not(model: str, error: Exception) -> str:
    from huggingface_hub.errors import GatedRepoError

    if isinstance(error, GatedRepoError):
        return (
            f"It is gated. Accept its terms at https://huggingface.co/{model}, and log in with "
            "`hf auth login`."
        )
    return (
        f"It is not on this machine and could not be downloaded ({type(error).__name__}). Copy "
        f"config.json, model.safetensors and the tokeniser's files from "
        f"https://huggingface.co/{model} into a folder, or run `hf auth login` if it is gated."
    )


def unsupported(config: Path) -> str:
    """Why a model with this config.json would be computed wrongly, or ""."""
    kind = json.loads(config.read_bytes()).get("position_embedding_type") or "absolute"
    reason = f"Its positions are {kind}, and hatelib computes absolute ones only."
    return "" if kind == "absolute" else reason


def _on_the_hub(model: str) -> tuple[Path, bool]:
    """A model's config.json, and whether its weights are safetensors. They are not downloaded."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    at = _REVISIONS.get(model)
    config = Path(hf_hub_download(model, "config.json", revision=at))
    for name in (_WEIGHTS[0], _WEIGHTS[-1], _PICKLED):
        with suppress(EntryNotFoundError):
            get_hf_file_metadata(hf_hub_url(model, name, revision=at))
            return config, name != _PICKLED
    raise FileNotFoundError(model)


def obstacle(model: str) -> str:
    """What would stop a model from being used, with the remedy, or "" if nothing would."""
    if model == TINY:
        return ""
    try:
        if folder := find_model(model):
            config, safe = folder / "config.json", weight_files(folder)[0].name != _PICKLED
        else:
            config, safe = _on_the_hub(model)
    except HatelibError as error:
        return str(error)
    except Exception as error:  # The hub client raises its own errors and its HTTP library's.
        return _why_not(model, error)
    return unsupported(config) or ("" if safe or importlib.util.find_spec("torch") else NEEDS_TORCH)


def revision(model: str) -> str:
    """What identifies a model's weights in the run store."""
    if model == TINY:
        return TINY
    if Path(model).is_dir():
        files = [Path(model) / "config.json", *weight_files(fetch_model(model))]
        return fingerprint([sha256(file) for file in files])
    return _REVISIONS.get(model) or fetch_model(model).name


def vocabulary(model: str) -> list[str]:
    """What identifies a folder's tokeniser. On the hub, the revision covers it."""
    files = [path for pattern in _SMALL_FILES for path in sorted(Path(model).glob(pattern))]
    return [sha256(path) for path in files]
