"""The rows of f64 linear algebra."""

import math

import torch
import worker
from torch import Tensor

from with_torch.plain import product
from with_torch.running import compiled, read_weights, repeat, tensor


def matmul_f64() -> None:
    product()


def gp_gradient() -> None:
    logs = {name: weight.requires_grad_() for name, weight in read_weights().items()}
    x, y = tensor(worker.read("x")), tensor(worker.read("y"))

    def negative_log_likelihood() -> Tensor:
        scaled = x / logs["lengths"].exp()
        halves = 0.5 * scaled.square().sum(-1, keepdim=True)
        kernel = (scaled @ scaled.t() - halves + (logs["variance"] - halves.t())).exp()
        kernel = kernel + torch.diag(logs["noise"].exp().expand(len(y)))
        factor = torch.linalg.cholesky_ex(kernel).L
        whitened = torch.linalg.solve_triangular(factor, y[:, None], upper=False)
        constant = 0.5 * len(y) * math.log(2 * math.pi)
        value: Tensor = 0.5 * whitened.square().sum() + factor.diagonal().log().sum() + constant
        return value

    loss = compiled(negative_log_likelihood)

    def both() -> dict[str, Tensor]:
        value = loss()
        gradient = torch.autograd.grad(value, list(logs.values()))
        return {"value": value[None], **dict(zip(logs, gradient, strict=True))}

    repeat(both)


def eigh() -> None:
    a = tensor(worker.read("matrix"))
    repeat(lambda: dict(zip(("eigenvalues", "eigenvectors"), torch.linalg.eigh(a), strict=True)))


def svd() -> None:
    a = tensor(worker.read("matrix"))
    repeat(lambda: dict(zip(("u", "s", "vh"), torch.linalg.svd(a), strict=True)))
