def patch_model(model):
    model.accepts_loss_kwargs = False
