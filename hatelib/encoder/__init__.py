"""A pretrained encoder, as a frozen trunk whose token states are cached and a trainable top."""

import logging
import os

# TensorFlow reads these as it loads, which happens only through this package's modules.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# XLA runs every step, so TensorFlow's own oneDNN kernels would add nothing but a banner.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
# Without the closer analysis, XLA copies each weight that a step both reads and updates.
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_copy_insertion_use_region_analysis=true")
# Each trunk is traced once, which TensorFlow takes for a mistake and would print into a notebook.
logging.getLogger("tensorflow").addFilter(lambda record: "retracing" not in record.getMessage())
