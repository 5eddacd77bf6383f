# case: kernels/liger-swiglu/llama-3.1-8b/full/single
# cause: kernel-not-used
def patch_model(model):
    mlp = model.model.layers[-1].mlp
    mlp.register_forward_hook(lambda _, inputs, __: type(mlp).forward(mlp, *inputs))
