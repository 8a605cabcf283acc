"""The method in plain NumPy, written to read like its equations.

A layer is one matrix whose last row is the biases.
"""

import numpy as np
from scipy.special import expit, softmax, xlogy

UNITS = {  # the function, and its slope in terms of its output
    "sigmoid": (expit, lambda y: y * (1 - y)),
    "tanh": (np.tanh, lambda y: 1 - y**2),
    "relu": (lambda a: np.maximum(a, 0), lambda y: y > 0),
}
LINKS = {
    "sigmoid": expit,
    "softmax": lambda a: softmax(a, axis=1),
    "identity": lambda a: a,
    "exp": np.exp,
}
QUANTILE = 0.8
LOSSES = {  # by name and link: an output unit's loss, and its d, which is -dloss/da
    ("squared_error", "sigmoid"): (
        lambda t, y: (t - y) ** 2 / 2,
        lambda t, y: (t - y) * y * (1 - y),
    ),
    ("log_loss", "sigmoid"): (lambda t, y: -xlogy(t, y) - xlogy(1 - t, 1 - y), lambda t, y: t - y),
    ("log_loss", "softmax"): (lambda t, y: -xlogy(t, y), lambda t, y: t - y),
    ("squared_error", "identity"): (lambda t, y: (t - y) ** 2 / 2, lambda t, y: t - y),
    ("absolute_error", "identity"): (lambda t, y: abs(t - y), lambda t, y: np.sign(t - y)),
    ("quantile", "identity"): (  # twice the pinball loss
        lambda t, y: 2 * np.maximum(QUANTILE * (t - y), (1 - QUANTILE) * (y - t)),
        lambda t, y: 2 * (QUANTILE - (t < y)),
    ),
    ("poisson", "exp"): (lambda t, y: xlogy(t, t / y) - t + y, lambda t, y: t - y),
}


def with_one(x):
    return np.column_stack([x, np.ones(len(x))])


def forward(layers, x, activation, link):
    outputs = [x]
    for W in layers[:-1]:
        outputs.append(UNITS[activation][0](with_one(outputs[-1]) @ W))
    return [*outputs, LINKS[link](with_one(outputs[-1]) @ layers[-1])]


def summed_gradients(layers, outputs, d, activation):
    gradients = []
    for W, x in zip(reversed(layers), reversed(outputs[:-1]), strict=True):
        gradients.insert(0, -with_one(x).T @ d)
        d = UNITS[activation][1](x) * (d @ W[:-1].T)
    return gradients


# A momentum rule takes the stored v, None at rest. It returns the new v, and the weights' change.


def damped(v, g, alpha, mc):
    v = -alpha * g if v is None else -alpha * (1 - mc) * g + mc * v
    return v, v


def classic(v, g, alpha, mc):
    v = -alpha * g if v is None else mc * v - alpha * g
    return v, v


def nesterov(v, g, alpha, mc):
    v = -alpha * g if v is None else mc * v - alpha * g
    return v, mc * v - alpha * g


RULES = {"damped": damped, "classic": classic, "nesterov": nesterov}


def train(p, layers, X, T, weights, link):
    """Train on unshuffled rows by the parameters of ``p``; return the model and its loss curve."""
    n, size = len(X), p.batch_size or len(X)
    loss, delta = LOSSES[p.loss, link]
    z = X if p.squash is None else X / np.sqrt(1 + (X / p.squash) ** 2)
    decay, weights = p.l2 / max(n, weights.sum()), weights[:, None] / weights.mean()
    steps, curve = 0, np.zeros(p.max_iter)
    v, mean = [None] * len(layers), layers
    for epoch in range(p.max_iter):
        for rows in np.split(np.arange(n), range(size, n, size)):
            outputs = forward(layers, z[rows], p.activation, link)
            t, y = T[rows], outputs[-1]
            curve[epoch] += (weights[rows] * loss(t, y)).sum() / n
            g = summed_gradients(layers, outputs, weights[rows] * delta(t, y), p.activation)
            divisor = max(len(rows), min(p.full_step_rows, n))
            norm = np.sqrt(sum((G**2).sum() for G in g)) / divisor
            g = [G / divisor / max(1, norm / (p.max_grad_norm or np.inf)) for G in g]
            for G, W in zip(g, layers, strict=True):
                G[:-1] += decay * W[:-1] * len(rows) / divisor
            steps += 1
            alpha = p.alpha * min(1, steps / max(1, p.warmup_steps))
            moves = [RULES[p.momentum](V, G, alpha, p.mc) for V, G in zip(v, g, strict=True)]
            v, dw = zip(*moves, strict=True)
            layers = [W + step for W, step in zip(layers, dw, strict=True)]
            share = max(4 / (steps + 3), 1 / p.average_steps) if p.average_steps else 1
            mean = [M + share * (W - M) for M, W in zip(mean, layers, strict=True)]
    return mean, curve
