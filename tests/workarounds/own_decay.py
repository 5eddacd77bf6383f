import transformers


class OwnTrainer(transformers.Trainer):
    def get_decay_parameter_names(self, model):
        return [name for name, weight in model.named_parameters() if weight.ndim > 1]
