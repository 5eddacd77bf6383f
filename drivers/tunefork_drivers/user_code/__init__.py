"""What a user would write around the libraries. A job's calls name these, and `repro` copies their files.

So each file stands alone: it imports nothing of tunefork's.
"""

from .collator import Collator
from .cpu_deepspeed import run_deepspeed_uncompiled
from .cpu_ring_attention import attend_in_a_ring_without_gpus
from .cpu_saving import save_without_offloading
from .cpu_sharding import shard_without_gpus
from .cut_cross_entropy_head import use_cut_cross_entropy
from .dropout import switch_off_dropout
from .groups import alone, two_groups
from .images import WithImages
from .layers import within_their_layer
from .liger import apply_liger
from .loss_scale import set_loss_scale
from .muon import MuonWithAdamW
from .plain_flash_attention import stand_in_for_flash_attention
from .plain_loop import PlainLoop, trainable
from .reference_model import with_scaled_head
from .rewards import reward_functions
from .script import Script
from .stream import Stream
from .torchao_optimizer import torchao_adamw
from .trained_look import make_like_trained
from .trl_classes import trl_class
from .whole_rows import whole_rows

__all__ = [
    "Collator",
    "MuonWithAdamW",
    "PlainLoop",
    "Script",
    "Stream",
    "WithImages",
    "alone",
    "apply_liger",
    "attend_in_a_ring_without_gpus",
    "make_like_trained",
    "reward_functions",
    "run_deepspeed_uncompiled",
    "save_without_offloading",
    "set_loss_scale",
    "shard_without_gpus",
    "stand_in_for_flash_attention",
    "switch_off_dropout",
    "torchao_adamw",
    "trainable",
    "trl_class",
    "two_groups",
    "use_cut_cross_entropy",
    "whole_rows",
    "with_scaled_head",
    "within_their_layer",
]
