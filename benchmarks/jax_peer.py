"""The fastest peer found: a whole momentum training, compiled by JAX into one scan."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.preprocessing import scale


class JaxNetwork:
    """Standardises and moves the data on construction, so that ``fit`` times training alone."""

    def __init__(self, X, y, hidden, activation, batch_size, epochs, rate, momentum):
        n_classes = y.max() + 1
        targets = np.eye(n_classes)[y] if n_classes > 2 else y[:, None]
        self.X, self.T, self.y = jnp.float32(scale(X)), jnp.float32(targets), y
        self.activation = {"relu": jax.nn.relu, "logistic": jax.nn.sigmoid}[activation]
        self.batch_size, self.epochs, self.rate, self.momentum = batch_size, epochs, rate, momentum
        rng = np.random.default_rng(0)
        self.start = [
            (jnp.float32(rng.uniform(-1, 1, (m, n)) * (6 / (m + n)) ** 0.5), jnp.zeros(n))
            for m, n in pairwise([X.shape[1], *hidden, targets.shape[1]])
        ]
        self._compiled = jax.jit(self._train)

    def fit(self):
        orders = None
        if self.batch_size < len(self.y):  # NumPy shuffles much faster than JAX does
            rng = np.random.default_rng(0)
            orders = np.int32([rng.permutation(len(self.y)) for _ in range(self.epochs)])
        trained = self._compiled(self.start, self.X, self.T, orders)
        self.layers, self.loss_curve = jax.block_until_ready(trained)

    def accuracy(self):
        sums = np.asarray(self._sums(self.layers, self.X))
        return np.mean((sums.argmax(axis=1) if sums.shape[1] > 1 else sums[:, 0] > 0) == self.y)

    def _sums(self, layers, x):
        for W, b in layers[:-1]:
            x = self.activation(x @ W + b)
        return x @ layers[-1][0] + layers[-1][1]

    def _loss(self, layers, x, t):
        z = self._sums(layers, x)
        if t.shape[1] == 1:
            return (jax.nn.softplus(z) - t * z).mean()
        return -(t * jax.nn.log_softmax(z)).sum(axis=1).mean()

    def _train(self, layers, X, T, orders):
        def step(state, rows):
            layers, velocity = state
            loss, gradient = jax.value_and_grad(self._loss)(layers, X[rows], T[rows])
            velocity = jax.tree.map(
                lambda v, g: self.momentum * v - self.rate * g, velocity, gradient
            )
            return (jax.tree.map(jnp.add, layers, velocity), velocity), loss

        def epoch(state, order):
            if order is None:
                return step(state, slice(None))
            whole = len(order) // self.batch_size * self.batch_size
            state, losses = jax.lax.scan(step, state, order[:whole].reshape(-1, self.batch_size))
            if whole < len(order):
                state, _ = step(state, order[whole:])
            return state, losses.mean()

        state = layers, jax.tree.map(jnp.zeros_like, layers)
        (layers, _), curve = jax.lax.scan(epoch, state, orders, length=self.epochs)
        return layers, curve
