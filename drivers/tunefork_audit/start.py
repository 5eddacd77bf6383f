"""Imported as a Python starts. It imports none of the libraries: each patch waits for the program to."""

from . import (  # noqa: F401  (each registers its patches)
    batches,
    compiled_optimizers,
    endings,
    flash_attention,
    full_precision,
    given_model,
    gpus,
    loading,
    parallelism,
    passes,
    real_weights,
    saving,
    seeds,
    stand_ins,
    step_hooks,
    trainers,
    uploads,
)
