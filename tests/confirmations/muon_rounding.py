"""torch's Muon works in bf16, which alone can rescale the update of a matrix with one row by over 2%."""

import tiny
import torch
from torch.optim._muon import _zeropower_via_newtonschulz

A, B, C = 3.4445, -4.775, 2.0315


def error_of_scale(gradient):
    exact = gradient.double() / gradient.norm()
    for _ in range(5):
        gram = exact @ exact.T
        exact = A * exact + (B * gram + C * gram @ gram) @ exact
    rounded = _zeropower_via_newtonschulz(gradient, (A, B, C), 5, 1e-7).double()
    return abs((rounded * exact).sum() / (exact * exact).sum() - 1)


torch.manual_seed(0)
beyond = sum(bool(error_of_scale(torch.randn(1, 24)) > 0.02) for _ in range(300))
tiny.report(beyond > 30, f"{beyond} of 300 updates are more than 2% from their size in float64")
