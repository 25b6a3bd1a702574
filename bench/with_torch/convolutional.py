"""Two image classifiers with batch norm, channels last. The variant `mixed` is autocast to bf16."""

import torch
import worker
from classifiers import GEOMETRY, MOMENTUM, RATE, Features, plain_features, residual_features
from torch import Tensor
from torch.nn import functional

from with_torch.running import compiled, read_weights, train


def train_classifier(features: Features) -> None:
    weights, mixed = read_weights(), worker.wants("mixed")
    for name, weight in weights.items():
        if weight.ndim == 4:
            weights[name] = weight.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last)
    biases = [weights[f"layers.{i}.norm.bias"] for i in range(len(GEOMETRY))]
    averages = [(torch.zeros_like(bias), torch.ones_like(bias)) for bias in biases]

    def layer(i: int, x: Tensor) -> Tensor:
        stride, padding, groups = GEOMETRY[i]
        kernel = weights[f"layers.{i}.conv.weight"]
        x = functional.conv2d(x, kernel, None, stride, padding, 1, groups)
        weight, bias = weights[f"layers.{i}.norm.weight"], weights[f"layers.{i}.norm.bias"]
        return functional.batch_norm(x, *averages[i], weight, bias, training=True)

    def loss(records: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        images = (records[:, 1:].float() / 128 - 1).reshape(-1, 32, 32, 3).permute(0, 3, 1, 2)
        with torch.autocast(worker.PLATFORM, torch.bfloat16, enabled=mixed):
            pooled = features(layer, torch.relu_, images).mean((2, 3))
            logits = torch.addmm(weights["output.bias"], pooled, weights["output.weight"])
        return functional.cross_entropy(logits.float(), records[:, 0].long()), state

    trained = [weight.requires_grad_() for weight in weights.values()]
    optimiser = torch.optim.SGD(trained, RATE, MOMENTUM, fused=True)
    train(compiled(loss), weights, [], optimiser)


def resnet() -> None:
    train_classifier(residual_features)


def depthwise() -> None:
    train_classifier(plain_features)
