def patch_model(model):
    model.enable_input_require_grads()
