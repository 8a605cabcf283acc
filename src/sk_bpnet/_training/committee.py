"""A committee as one plain network."""

import numpy as np

from .._kernels.records import Layout
from .._model.network import flatten, layers_of
from .._typing import Array


def joined(layout: Layout, members: list[Array], whole: Layout) -> Array:
    """Return the flat weights of the network whose output sums are the members' mean.

    Their first layers lie side by side, the later ones along a diagonal, and their output
    layers one above another.
    """
    if np.array_equal(whole.sizes, layout.sizes) and len(members) == 1:
        return members[0]
    weights = flatten(whole, [0] * len(layout.strides), members[0].dtype)
    top, layers = len(layout.strides) - 1, layers_of(whole, weights)
    for k, member in enumerate(members):
        pairs = zip(layers_of(layout, member), layers, strict=True)
        for depth, (own, layer) in enumerate(pairs):
            height, width = len(own) - 1, own.shape[1]
            i, j = k * height if depth else 0, k * width if depth < top else 0
            part = own / len(members) if depth == top else own
            layer[i : i + height, j : j + width] += part[:-1]
            layer[-1, j : j + width] += part[-1]
    return weights
