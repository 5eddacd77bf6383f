import transformers


class OwnTrainer(transformers.Trainer):
    def __init__(self, args, **parts):
        args.remove_unused_columns = False
        super().__init__(args=args, **parts)
