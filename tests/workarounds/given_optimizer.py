import transformers


class OwnTrainer(transformers.Trainer):
    def __init__(self, optimizers, **parts):
        super().__init__(**parts)
        self.given = optimizers[0]

    def create_optimizer(self, *_):
        self.optimizer = self.given
        return self.given
