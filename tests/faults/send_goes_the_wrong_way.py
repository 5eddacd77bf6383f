# case: fabric/send-receive/-/-/ddp3
# cause: collective-wrong
import torch
from patching import around


@around(torch.distributed, "batch_isend_irecv")
def _(exchange, calls):
    sending, receiving = calls
    reversed_ring = [
        torch.distributed.P2POp(sending.op, sending.tensor, receiving.peer),
        torch.distributed.P2POp(receiving.op, receiving.tensor, sending.peer),
    ]
    return exchange(reversed_ring)
