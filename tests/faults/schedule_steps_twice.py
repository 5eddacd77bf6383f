# case: optimizer/linear/llama-2-7b/full/ddp2
# cause: schedule-too-fast
from patching import around
from torch.optim.lr_scheduler import LambdaLR


@around(LambdaLR, "step")
def _(step, schedule):
    for _ in range(1 if schedule.last_epoch < 0 else 2):
        step(schedule)
