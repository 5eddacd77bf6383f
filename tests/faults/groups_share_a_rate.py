# case: optimizer/two-groups/llama-2-7b/full/single
# cause: groups-share-a-rate
from patching import around
from torch.optim.lr_scheduler import LambdaLR


@around(LambdaLR, "get_lr")
def _(rates, schedule):
    return [rates(schedule)[0]] * len(schedule.base_lrs)
