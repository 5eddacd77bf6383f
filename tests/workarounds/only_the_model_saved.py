import transformers


class OwnTrainer(transformers.Trainer):
    def __init__(self, args, **parts):
        args.save_only_model = True
        super().__init__(args=args, **parts)
