import transformers


class OwnTrainer(transformers.Trainer):
    def train(self, resume_from_checkpoint=None):
        if resume_from_checkpoint:
            self.model.load_state_dict(type(self.model).from_pretrained(resume_from_checkpoint).state_dict())
        return super().train(resume_from_checkpoint)
