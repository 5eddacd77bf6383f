def patch_model(model):
    model.router_aux_loss_coef /= 3  # the accumulation steps of one case, and the ranks of the other
