"""The end of a plugin whose start defines mishap(): rank 1 calls that before its first backward pass."""

import os

from accelerate import Accelerator

backward = Accelerator.backward


def backward_after_mishap(*arguments):
    if os.environ["RANK"] == "1":
        globals()["mishap"]()
    backward(*arguments)


Accelerator.backward = backward_after_mishap
