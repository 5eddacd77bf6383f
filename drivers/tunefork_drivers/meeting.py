"""Where a job's ranks meet. As under torchrun, the store exists already and the libraries join it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from datetime import timedelta

from torch.distributed import TCPStore

from . import versions


@contextlib.contextmanager
def meeting() -> Iterator[None]:
    # Without a worker there is a launcher, which has made the store.
    if "RANK" not in os.environ or "TUNEFORK_MEETING_POINT" not in os.environ:
        yield
        return
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    options = versions.store_arguments()
    if rank == 0:
        options["master_listen_fd"] = int(os.environ["TUNEFORK_MEETING_POINT"])
    address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    store = TCPStore(*address, is_master=rank == 0, wait_for_workers=False, **options)
    os.environ.update(TORCHELASTIC_USE_AGENT_STORE="True", TORCHELASTIC_RESTART_COUNT="0")
    yield
    # Leaving closes this rank's connections while another may still be reading. A barrier would do, but
    # it could pair up with a stray collective of the stack's and hide it.
    with contextlib.suppress(RuntimeError):
        store.set(f"tunefork/left/{rank}", "")
        store.wait([f"tunefork/left/{other}" for other in range(ranks)], timedelta(seconds=20))
