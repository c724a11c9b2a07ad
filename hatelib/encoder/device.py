"""The device that training runs on."""

import errno
import functools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hatelib.errors import HatelibError


def _gpu() -> tuple[str, float] | None:
    """The first GPU's name and compute capability."""
    if not shutil.which("nvidia-smi"):  # Spares the seconds that loading a backend takes.
        return None
    import keras

    if keras.backend.backend() == "jax":
        import jax

        first = jax.devices()[0]
        return (
            (first.device_kind, float(first.compute_capability))
            if first.platform == "gpu"
            else None
        )
    import tensorflow as tf

    for gpu in tf.config.list_physical_devices("GPU"):
        details = tf.config.experimental.get_device_details(gpu)
        return details.get("device_name", "GPU"), details.get("compute_capability", (0, 0))[0]
    return None


@functools.cache
def _cpu_has_bfloat16() -> bool:
    info = Path("/proc/cpuinfo")
    return info.exists() and "avx512_bf16" in info.read_text()


def device_name() -> str:
    """The GPU's name, or "CPU"."""
    gpu = _gpu()
    return gpu[0] if gpu else "CPU"


def dtype_policy(precision: str) -> str:
    """The Keras dtype policy.

    "auto" is mixed precision on a GPU that has bfloat16, and "fastest" on such a CPU as well.
    """
    if precision not in ("auto", "fastest"):
        return precision
    gpu = _gpu()
    mixed = gpu[1] >= 8 if gpu else precision == "fastest" and _cpu_has_bfloat16()
    return "mixed_bfloat16" if mixed else "float32"


def dtype_policies(precision: str) -> tuple[str, str]:
    """The policies of layers that are only run, where "auto" is "fastest", and of trained ones."""
    return dtype_policy("fastest" if precision == "auto" else precision), dtype_policy(precision)


@contextmanager
def enough_memory(batch_size: int) -> Iterator[None]:
    """Turn each backend's out-of-memory error into advice."""
    try:
        yield
    except Exception as error:
        exhausted = type(error).__name__ == "ResourceExhaustedError"
        if os.strerror(errno.ENOSPC) in str(error):  # TensorFlow calls a full disk exhausted too.
            raise
        if not (exhausted or isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error)):
            raise
        raise HatelibError(
            f"The device ran out of memory with batch_size={batch_size}. Lower it, for example "
            f"with PARAMS='batch_size={max(1, batch_size // 2)}'. Finished runs are kept."
        ) from error
