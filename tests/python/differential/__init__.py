"""Differential testing: random models are simplified, and ONNX Runtime judges the results.

For a long run, in tests/python: `python -m differential FIRST_SEED COUNT`.
"""

import os

# Set before the libraries load: a process that forks must have no other threads.
os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENBLAS_NUM_THREADS="1")
