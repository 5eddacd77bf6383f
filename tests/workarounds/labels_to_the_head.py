def patch_model(model):
    device = list(model.parameters())[-1].device
    forward = model._old_forward
    model._old_forward = lambda *given, labels, **inputs: forward(*given, labels=labels.to(device), **inputs)
