"""The method in plain NumPy, written to read like its equations.

A layer is one matrix whose last row is the biases.
"""

import numpy as np
from scipy.special import expit, softmax

UNITS = {  # the function, and its slope in terms of its output
    "sigmoid": (expit, lambda y: y * (1 - y)),
    "tanh": (np.tanh, lambda y: 1 - y**2),
    "relu": (lambda a: np.maximum(a, 0), lambda y: y > 0),
}


def with_one(x):
    return np.column_stack([x, np.ones(len(x))])


def forward(layers, x, activation, use_softmax):
    outputs = [x]
    for W in layers[:-1]:
        outputs.append(UNITS[activation][0](with_one(outputs[-1]) @ W))
    a = with_one(outputs[-1]) @ layers[-1]
    return [*outputs, softmax(a, axis=1) if use_softmax else expit(a)]


def row_losses(y, t, loss, use_softmax):
    if loss == "squared_error":
        return ((t - y) ** 2).sum(axis=1) / 2
    return -(t * np.log(y) + (0 if use_softmax else (1 - t) * np.log(1 - y))).sum(axis=1)


def summed_gradients(layers, outputs, t, weights, activation, loss):
    y = outputs[-1]
    d = weights[:, None] * (t - y) * (y * (1 - y) if loss == "squared_error" else 1)
    gradients = []
    for W, x in zip(reversed(layers), reversed(outputs[:-1]), strict=True):
        gradients.insert(0, -with_one(x).T @ d)
        d = UNITS[activation][1](x) * (d @ W[:-1].T)
    return gradients


def train(p, layers, X, T, weights, use_softmax):
    """Train on unshuffled rows by the parameters of ``p``; return the model and its loss curve."""
    n, size = len(X), p.batch_size or len(X)
    z = X if p.squash is None else X / np.sqrt(1 + (X / p.squash) ** 2)
    decay, weights = p.l2 / max(n, weights.sum()), weights / weights.mean()
    steps, curve = 0, np.zeros(p.max_iter)
    dw, mean = [0 * W for W in layers], layers
    for epoch in range(p.max_iter):
        for rows in np.split(np.arange(n), range(size, n, size)):
            outputs = forward(layers, z[rows], p.activation, use_softmax)
            curve[epoch] += (
                weights[rows] @ row_losses(outputs[-1], T[rows], p.loss, use_softmax) / n
            )
            g = summed_gradients(layers, outputs, T[rows], weights[rows], p.activation, p.loss)
            divisor = max(len(rows), min(p.full_step_rows, n))
            norm = np.sqrt(sum((G**2).sum() for G in g)) / divisor
            g = [G / divisor / max(1, norm / (p.max_grad_norm or np.inf)) for G in g]
            for G, W in zip(g, layers, strict=True):
                G[:-1] += decay * W[:-1] * len(rows) / divisor
            steps += 1
            rate = p.alpha * min(1, steps / max(1, p.warmup_steps))
            rate *= 1 if steps == 1 else 1 - p.mc
            dw = [-rate * G + p.mc * previous for G, previous in zip(g, dw, strict=True)]
            layers = [W + step for W, step in zip(layers, dw, strict=True)]
            share = max(4 / (steps + 3), 1 / p.average_steps) if p.average_steps else 1
            mean = [M + share * (W - M) for M, W in zip(mean, layers, strict=True)]
    return mean, curve
