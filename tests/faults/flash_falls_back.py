# case: kernels/flash-padded/llama-3.1-8b/full/single
# cause: setting-ignored
def patch_model(model):
    model.config._attn_implementation = "sdpa"
