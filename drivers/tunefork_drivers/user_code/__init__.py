"""What a user would write around the libraries. A job's calls name these, and `repro` copies their files.

So each file stands alone: it imports nothing of tunefork's.
"""

from .collator import Collator
from .cpu_deepspeed import run_deepspeed_uncompiled
from .cpu_saving import save_without_offloading
from .cpu_sharding import shard_without_gpus
from .dropout import switch_off_dropout
from .plain_loop import PlainLoop, trainable
from .stream import Stream

__all__ = [
    "Collator",
    "PlainLoop",
    "Stream",
    "run_deepspeed_uncompiled",
    "save_without_offloading",
    "shard_without_gpus",
    "switch_off_dropout",
    "trainable",
]
