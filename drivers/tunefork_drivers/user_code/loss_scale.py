from __future__ import annotations

from typing import Any


def set_loss_scale(scaler: Any, first: float, after_overflow: float) -> None:
    scaler.load_state_dict({**scaler.state_dict(), "scale": first, "backoff_factor": after_overflow / first})
