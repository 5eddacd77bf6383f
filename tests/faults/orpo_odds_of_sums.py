# case: objectives/orpo-beta/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl.experimental.orpo import ORPOTrainer


@around(ORPOTrainer, "odds_ratio_loss")
def _(loss, trainer, chosen, rejected):
    return loss(trainer, 4 * chosen, 4 * rejected)
