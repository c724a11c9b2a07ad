"""The device that training runs on, and the precision that suits it."""

import errno
import functools
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from hatelib.errors import HatelibError
from hatelib.runs import cluster

_BFLOAT16 = "HATELIB_BFLOAT16"


class Gpu(NamedTuple):
    """A card's name and compute capability."""

    name: str
    capability: float


@functools.cache
def gpu() -> Gpu | None:
    """The first GPU that the backend really has."""
    if not shutil.which("nvidia-smi"):  # Spares the seconds that loading a backend takes.
        return None
    import keras

    if keras.backend.backend() == "jax":
        import jax

        first = jax.devices()[0]
        is_gpu = first.platform == "gpu"
        return Gpu(first.device_kind, float(first.compute_capability)) if is_gpu else None
    import tensorflow as tf

    for card in tf.config.list_physical_devices("GPU"):
        details = tf.config.experimental.get_device_details(card)
        return Gpu(details.get("device_name", "GPU"), details.get("compute_capability", (0,))[0])
    return None


def device_name() -> str:
    """The GPU's name, or "CPU"."""
    found = gpu()
    return found.name if found else "CPU"


def _bytes_of_cards() -> list[int]:
    """The memory of each GPU that the driver has, unless the user has hidden them."""
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return []
    command = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return [int(each) * 2**20 for each in re.findall(r"^\d+$", listed, re.MULTILINE)]


def for_training() -> tuple[str, int]:
    """The name of the device that will train, and its bytes of memory."""
    cards, found = _bytes_of_cards(), gpu()
    if cards and not found:
        is_jax = os.environ.get("KERAS_BACKEND") == "jax"
        package = "jax[cuda12]" if is_jax else "tensorflow[and-cuda]"
        raise HatelibError(
            "This machine has a GPU that Keras cannot use, so training would fall back to the CPU. "
            f'Run `{sys.executable} -m pip install "{package}"`. '
            'To train on the CPU, set CUDA_VISIBLE_DEVICES="".'
        )
    return device_name(), max(cards) if cards else psutil.virtual_memory().total


@functools.cache
def _cpu_info() -> str:
    info = Path("/proc/cpuinfo")
    return info.read_text() if info.exists() else ""


def processor() -> str:
    """The processor and its number of cores."""
    named = re.search(r"model name\s*: (.+)", _cpu_info())
    return f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores"


def hardware() -> str:
    """The processor, and any GPU that this process has trained on."""
    found = gpu() if "keras" in sys.modules else None
    return f"{processor()} with {found.name}" if found else processor()


def _device_with_bfloat16() -> str:
    """Which of this machine's devices trains and has bfloat16: "gpu", "cpu" or "none"."""
    if found := gpu():
        return "gpu" if found.capability >= 8 else "none"
    return "cpu" if "avx512_bf16" in _cpu_info() else "none"


def dtype_policy(precision: str) -> str:
    """The Keras dtype policy.

    "auto" is mixed precision on a GPU that has bfloat16, and "fastest" on such a CPU as well. With
    a cluster it is the workers' device that counts, since they train.
    """
    if precision not in ("auto", "fastest"):
        return precision
    # Asking may load a backend, so the answer is kept where worker processes inherit it.
    if _BFLOAT16 not in os.environ:
        os.environ[_BFLOAT16] = cluster.ask(_device_with_bfloat16)
    suitable = ("gpu", "cpu") if precision == "fastest" else ("gpu",)
    return "mixed_bfloat16" if os.environ[_BFLOAT16] in suitable else "float32"


def dtype_policies(precision: str) -> tuple[str, str]:
    """The policies of layers that are only run, where "auto" is "fastest", and of trained ones."""
    return dtype_policy("fastest" if precision == "auto" else precision), dtype_policy(precision)


@contextmanager
def enough_memory(batch_size: int, advice: str = "") -> Iterator[None]:
    """Turn each backend's out-of-memory error into `advice`, by default to lower `batch_size`."""
    try:
        yield
    except Exception as error:
        exhausted = type(error).__name__ == "ResourceExhaustedError"
        if os.strerror(errno.ENOSPC) in str(error):  # TensorFlow calls a full disk exhausted too.
            raise
        # The second is what TensorFlow says when a GPU has no room for an array that is sent to it.
        said = re.search("RESOURCE_EXHAUSTED|Dst tensor is not initialized", str(error))
        if not (exhausted or isinstance(error, MemoryError) or said):
            raise
        raise HatelibError(
            advice
            or f"The device ran out of memory with batch_size={batch_size}. Lower it, for example "
            f"with PARAMS='batch_size={max(1, batch_size // 2)}'. Finished runs are kept."
        ) from error
