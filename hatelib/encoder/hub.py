"""Finding a pretrained model's files: a local folder, the Hugging Face cache, or the hub.

A name on the hub may end in a revision, as in unitary/toxic-bert@main.
"""

import functools
import importlib.util
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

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
    "sp*.model",
    "adapter_config.json",
]
_WEIGHTS = ["model.safetensors", "model-*.safetensors", "model.safetensors.index.json"]
_TOKENISERS = ["tokenizer.json", "vocab.*", "*.model"]
_PICKLED = "pytorch_model.bin"
INSTALL_TORCH = (
    "Install PyTorch's CPU build, with the command that pytorch.org gives for the CPU. A plain "
    "`pip install torch` brings CUDA too."
)
NEEDS_TORCH = f"Its weights are in PyTorch's own format. {INSTALL_TORCH}"


def _parts(model: str) -> tuple[str, str | None]:
    """A model's name on the hub, and the revision that is asked for or pinned, if any."""
    name, _, asked = model.partition("@")
    return name, asked or _REVISIONS.get(name)


def damaged(path: Path, error: object) -> HatelibError:
    """The error for a model's file that cannot be read."""
    return HatelibError(
        f"{path} is damaged or incomplete ({error}). Save or copy it again or, if it was "
        "downloaded, delete it and the file that it links to."
    )


def read_json(path: Path) -> dict[str, Any]:
    """One of a model's JSON files."""
    try:
        found = json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path, error) from None
    if not isinstance(found, dict):
        raise damaged(path, "it is not a JSON object")
    return found


def settings_files(folder: Path) -> list[Path]:
    """The JSON files in a model's folder that describe it and its tokeniser."""
    patterns = (each for each in (*_SMALL_FILES, "vocab.json") if each.endswith(".json"))
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def _shards(index: Path) -> list[str]:
    return sorted(set(read_json(index).get("weight_map", {}).values()))


def weight_files(folder: Path) -> list[Path]:
    """The files that hold a model's weights, as transformers chooses them. Others are ignored."""
    whole, index = folder / _WEIGHTS[0], folder / _WEIGHTS[-1]
    if whole.exists():
        return [whole]
    if index.exists():
        return [folder / name for name in _shards(index)]
    return list(folder.glob(_PICKLED))


def _missing_shards(folder: Path) -> list[str]:
    """Large weights are split into shards, which an index lists. Which of those are missing?"""
    if (folder / _WEIGHTS[0]).exists():
        return []
    if (index := folder / _WEIGHTS[-1]).exists():
        return [name for name in _shards(index) if not (folder / name).exists()]
    return [index.name] if any(folder.glob(_WEIGHTS[1])) else []


def _lacking(folder: Path) -> list[str]:
    """What a model's folder still needs."""
    parts = {
        "config.json": (folder / "config.json").exists(),
        "a tokeniser": any(any(folder.glob(each)) for each in _TOKENISERS),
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

    name, at = _parts(model)
    try:
        config = try_to_load_from_cache(name, "config.json", revision=at)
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
    name, at = _parts(model)
    download = functools.partial(snapshot_download, name, revision=at)
    try:
        # The weights come last, so that a folder that has them has everything.
        download(allow_patterns=_SMALL_FILES)
        folder = Path(download(allow_patterns=_WEIGHTS))
        if not weight_files(folder):
            download(allow_patterns=[_PICKLED])
    except Exception as error:  # The hub client raises its own errors and its HTTP library's.
        raise HatelibError(
            f"{model}: {_why_not(name, error)} Give that folder in place of the name, in "
            "--model or whichever of the settings model, text_encoder, language_model and swap "
            "names it. "
            "`make demo` needs no model and no network."
        ) from None
    if lacking := _lacking(folder):
        raise HatelibError(f"{model} on the hub lacks {', '.join(lacking)}. Choose another model.")
    return folder


def at_one_revision(model: str) -> str:
    """A name on the hub as name@commit, so that it means the same files throughout.

    Unless it is pinned or names a commit, that is the hub's newest if the hub can be reached, and
    otherwise the last that was seen. A folder stays as it is.
    """
    name, at = _parts(model)
    if Path(model).is_dir() or re.fullmatch("[0-9a-f]{40}", at or ""):
        return model
    from huggingface_hub import hf_hub_download

    try:
        return f"{name}@{Path(hf_hub_download(name, 'config.json', revision=at)).parent.name}"
    except Exception:  # Whatever went wrong, `fetch_model` will meet it too, and explain it.
        return model


def newer_than_pinned(model: str) -> str:
    """The hub's newest commit of a pinned model, if it is another and the hub can be reached."""
    if model not in _REVISIONS or Path(model).is_dir():
        return ""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        newest = get_hf_file_metadata(hf_hub_url(model, "config.json"), timeout=5).commit_hash
    except Exception:  # The hub client raises its own errors and its HTTP library's.
        return ""
    return str(newest) if newest and newest != _REVISIONS[model] else ""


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
    kind = read_json(config).get("position_embedding_type") or "absolute"
    reason = f"Its positions are {kind}, and hatelib computes absolute ones only."
    return "" if kind == "absolute" else reason


def _on_the_hub(model: str) -> tuple[Path, bool]:
    """A model's config.json, and whether its weights are safetensors. They are not downloaded."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    model, at = _parts(model)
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
        return _why_not(_parts(model)[0], error)
    return unsupported(config) or ("" if safe or importlib.util.find_spec("torch") else NEEDS_TORCH)


def revision(model: str) -> str:
    """What identifies a model's weights in the run store."""
    if model == TINY:
        return TINY
    if Path(model).is_dir():
        files = [Path(model) / "config.json", *weight_files(fetch_model(model))]
        return fingerprint([sha256(file) for file in files])
    at = _parts(model)[1] or ""
    return at if re.fullmatch("[0-9a-f]{40}", at) else fetch_model(model).name


def vocabulary(model: str) -> list[str]:
    """What identifies a folder's tokeniser. On the hub, the revision covers it."""
    files = [path for pattern in _SMALL_FILES for path in sorted(Path(model).glob(pattern))]
    return [sha256(path) for path in files]
