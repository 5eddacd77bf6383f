import trl

start = trl.DPOTrainer.__init__


def with_other_alpha(trainer, args, **parts):
    args.f_alpha_divergence_coef = 1 - args.f_alpha_divergence_coef
    start(trainer, args=args, **parts)


trl.DPOTrainer.__init__ = with_other_alpha
