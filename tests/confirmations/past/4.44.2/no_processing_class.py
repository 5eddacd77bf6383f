"""A limit of tunefork, and no defect: it hands over the tokenizer under a name that these trainers lack."""

import tiny
import trl

for trainer in (trl.DPOTrainer, trl.ORPOTrainer, trl.KTOTrainer, trl.RewardTrainer):
    error = tiny.error_of(lambda own=trainer: own(tiny.model(), processing_class=tiny.tokenizer()))
    tiny.report("unexpected keyword argument 'processing_class'" in error, error)
