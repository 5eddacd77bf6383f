"""What a user would write around the libraries. A job's calls name these, and `repro` copies their files.

So each file stands alone: it imports nothing of tunefork's.
"""

from .collator import Collator
from .cpu_deepspeed import run_deepspeed_uncompiled
from .cpu_saving import save_without_offloading
from .cpu_sharding import shard_without_gpus
from .dropout import switch_off_dropout
from .groups import alone, two_groups
from .images import WithImages
from .layers import within_their_layer
from .loss_scale import set_loss_scale
from .plain_loop import PlainLoop, trainable
from .stream import Stream
from .trained_look import make_like_trained

__all__ = [
    "Collator",
    "PlainLoop",
    "Stream",
    "WithImages",
    "alone",
    "make_like_trained",
    "run_deepspeed_uncompiled",
    "save_without_offloading",
    "set_loss_scale",
    "shard_without_gpus",
    "switch_off_dropout",
    "trainable",
    "two_groups",
    "within_their_layer",
]
