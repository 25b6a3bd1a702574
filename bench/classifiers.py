"""How the layers of the two image classifiers are joined, for JAX and PyTorch alike."""

from collections.abc import Callable
from typing import Any

import worker

# The stride, the padding and the groups of each layer.
GEOMETRY = worker.read("geometry").tolist()
RATE, MOMENTUM = 0.01, 0.9
# (the layer's number, x) -> the batch norm of its convolution
Layer = Callable[[int, Any], Any]
Features = Callable[[Layer, Callable[[Any], Any], Any], Any]


def residual_features(layer: Layer, relu: Callable[[Any], Any], images: Any) -> Any:
    """Each block has two layers, and a third on its shortcut if it halves the image."""
    x, i = relu(layer(0, images)), 1
    while i < len(GEOMETRY):
        halves = GEOMETRY[i][0] > 1
        y = layer(i + 1, relu(layer(i, x)))
        y += layer(i + 2, x) if halves else x
        x, i = relu(y), i + (3 if halves else 2)
    return x


def plain_features(layer: Layer, relu: Callable[[Any], Any], images: Any) -> Any:
    x = images
    for i in range(len(GEOMETRY)):
        x = relu(layer(i, x))
    return x
